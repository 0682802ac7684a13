# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F5
  section: C.3, Table 9
  claim: In every row of Table 9, the parameter count, k and the multiplier describe one budget.
  misprint: true
  rule: Each row is recomputed from the data set's shape.
  parts:
    params: {says: "The parameter count is that of the stated images per class (rows that differ)", test: exact}
    increment: {says: "The multiplier is $d / k$ to two decimals (rows that differ)", test: exact}
- id: F22
  section: E.3
  claim: Storing indices and values is lossless, and the masks' cost can be ignored.
  rule: A round trip is exact, and the masks add at most 1% to the stored bytes.
  figures:
    example: # the worked example of section E.3
      spectrum: [[0.2335, 0.0, 0.1246], [0.1243, 1.0442, 0.0], [0.0, 0.0, 0.0]]
      values: [0.2335, 0.1246, 0.1243, 1.0442]
      indices: [0, 2, 3, 4]
  parts: # a mask is charged as the cheaper of a bitmap and a list of the shortest indices
    lossless: {says: "Packing and unpacking changes no value", test: exact}
    large_budgets: {says: "From 10 images per class, masks add at most 1% (rows of Table 9 above that)", test: exact}
    small_budgets: {says: "So they do at 1 and 2 images per class (rows above that)", test: exact}
