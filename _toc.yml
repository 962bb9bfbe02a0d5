format: jb-book
root: chapters/index
parts:
  - caption: Shares that add up
    numbered: 2
    chapters:
      - file: chapters/01-two-shares
      - file: chapters/02-many-equations
      - file: chapters/03-browser-shares
      - file: chapters/04-dropping-an-equation
      - file: chapters/05-instruments
  - caption: Partitioned regression
    numbered: 2
    chapters:
      - file: chapters/06-partialling-out
      - file: chapters/07-omitted-variables
      - file: chapters/08-deviation-form
  - caption: When OLS is not enough
    numbered: 2
    chapters:
      - file: chapters/09-restrictions
      - file: chapters/10-demand-systems
      - file: chapters/11-correlated-errors
      - file: chapters/12-bounded-shares
  - caption: Shares in applied work
    numbered: 2
    chapters:
      - file: chapters/13-small-samples
      - file: chapters/14-panels
      - file: chapters/15-dynamics
      - file: chapters/16-welfare
  - caption: Appendix
    numbered: 2
    chapters:
      - file: chapters/appendix
  - caption: Manual
    chapters:
      - file: chapters/manual/teaching
      - file: chapters/manual/own-data
      - file: chapters/manual/choosing
      - file: chapters/manual/api
      - file: chapters/manual/other-programs
      - file: chapters/manual/data-sets
      - file: chapters/manual/notation
      - file: chapters/manual/sources
      - file: chapters/manual/speed
      - file: chapters/manual/citing
      - file: chapters/manual/contributing
      - file: chapters/manual/bibliography
