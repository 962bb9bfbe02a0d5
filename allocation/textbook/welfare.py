"""Chapter 16: the almost ideal system, and the cost of a change in prices."""
