title: Allocation Models
author: The Allocation Models contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, answers, build, data, tests, "*.md", "**.ipynb_checkpoints"]
bibtex_bibfiles: [chapters/references.bib]

execute:
  execute_notebooks: force
  timeout: 300
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  home_page_in_navbar: true
  extra_footer: Text under CC BY 4.0, code under the MIT licence.

# To add Colab and Binder buttons, see "Publishing" in chapters/manual/contributing.md.
launch_buttons:
  colab_url: ""
  binderhub_url: ""

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: allocation-models.tex

sphinx:
  recursive_update: true
  local_extensions:
    book_extension: chapters/_ext
    downloads: chapters/_ext
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx_proof
    - sphinx-mathjax-offline
  config:
    language: en
    autodoc_member_order: bysource
    autodoc_typehints: none
    copybutton_prompt_text: ">>> "
    bibtex_reference_style: round_author_year
    bibtex_default_style: surname_year
    html_static_path: [chapters/_static]
    html_css_files: [book.css]
    html_js_files:
      - narrow.js
      - [controls.js, {defer: defer}]
      - [sideways.js, {defer: defer}]
      - [arrival.js, {defer: defer}]
    # A formula is a tab stop only if it scrolls: see sideways.js.
    mathjax3_config:
      options: {menuOptions: {settings: {inTabOrder: false}}}
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []
    latex_domain_indices: false
    latex_elements:
      papersize: a4paper
      printindex: ""
      extraclassoptions: openany,oneside
      figure_align: H
      fontpkg: |
        \setmainfont{TeX Gyre Termes}
        \setsansfont{TeX Gyre Heros}
        \setmonofont{DejaVu Sans Mono}[Scale=0.85]
      fvset: \fvset{fontsize=\small}
      tableofcontents: |
        \renewcommand{\contentsname}{Contents}\setcounter{tocdepth}{0}
        \sphinxtableofcontents
        \chapter*{Preface}\markboth{Preface}{Preface}
      sphinxsetup: >-
        verbatimforcewraps, iconpackage=none, div.note_title-icon={}, TitleColor={rgb}{0,0.25,0.45},
        VerbatimColor={gray}{0.97}, VerbatimBorderColor={gray}{0.8}
      preamble: |
        \setlength{\emergencystretch}{3em}
        \newcommand{\narrow}{}
        \setlength{\headheight}{14pt}
        \renewcommand{\sphinxtablecontinued}[1]{}
        \newenvironment{bookproof}{\par}{\unskip\nobreak\hfill$\square$\par\medskip}
        \newenvironment{unbroken}{\par\medskip\noindent\minipage{\linewidth}\parskip=6pt}{\endminipage\par\medskip}
        \newcommand{\listingstyle}{\sphinxsetup{VerbatimColor={rgb}{0.94,0.97,1}, VerbatimBorderColor={rgb}{0,0.25,0.45}}}
        \usepackage{newunicodechar}\newunicodechar{₀}{\textsubscript{0}}
        \makeatletter
        \renewenvironment{sphinxthebibliography}[1]
          {\chapter*{Bibliography}\markboth{Bibliography}{Bibliography}
           \addcontentsline{toc}{chapter}{Bibliography}\def\@biblabel##1{}\raggedright
           \list{}{\leftmargin=2em \itemindent=-2em \labelwidth=0pt \labelsep=0pt}}
          {\endlist}
        \makeatother
    math_numfig: true
    numfig_format:
      figure: Figure %s
    napoleon_attr_annotations: false
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    exercise_style: solution_follow_exercise
    proof_minimal_theme: true
    # One counter for every kind of result.
    prf_realtyp_to_countertyp: {corollary: theorem, definition: theorem, lemma: theorem}
