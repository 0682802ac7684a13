# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L3
  section: 1, 2
  claim: The distilled sets are differentially private.
  answer:
    refuted: "The sets are not differentially private: {runs} short runs publish an unusual row, and none does when the row is absent."
  defect: privacy
  rule: Two neighbouring tables whose outputs can be told apart refute it.
  needs: a row that the method publishes, or a proof that there is none
  parts:
    copied:
      says: A row is published no more often for being in the table
      test: exact
      measure: the excess of runs that publish it
      printed: no ε and no δ
