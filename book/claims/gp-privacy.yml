# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L3
  section: 1, 2
  claim: The coresets are differentially private.
  defect: privacy
  rule: Two neighbouring tables whose outputs can be told apart refute it.
  parts:
    copied: {says: "Runs that publish the added row, to within 1% of its length, less such runs without that row", test: exact}
