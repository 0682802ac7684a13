# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F5
  section: C.3, Table 9
  claim: In every row of Table 9, the parameter count, k and the increment describe one budget.
  answer:
    misprint: >-
      Five rows of the paper's table of settings contradict themselves: three in the count of numbers, and two
      in $k$.
  misprint: true
  rule: Each row is recomputed from the data set's shape.
  parts:
    params:
      says: The parameter count is that of the stated images per class
      test: exact
      measure: the count of rows in which it differs
    increment:
      says: The increment is $d / k$, to two decimals
      test: exact
      measure: the count of rows in which it differs
- id: F22
  section: E.3
  claim: Storing a masked image as its values and their indices loses nothing.
  answer:
    reproduced: >-
      Packing a masked set as values and positions changes no value, whether in two lists or in a file.
  rule: A round trip is exact.
  figures:
    example: # the worked example of section E.3
      spectrum: [[0.2335, 0.0, 0.1246], [0.1243, 1.0442, 0.0], [0.0, 0.0, 0.0]]
      values: [0.2335, 0.1246, 0.1243, 1.0442]
      indices: [0, 2, 3, 4]
  parts:
    lossless:
      says: Packing and unpacking changes no value
      test: exact
      measure: the largest change
- id: F22b
  section: E.3
  claim: A class needs only one mask, however many images it has.
  answer:
    reproduced: >-
      One mask does serve a whole class, but it is not free: at the smallest budgets, masks add up to
      {small_budgets} to the stored values.
  rule: A file with twice the images spends no more bytes on masks.
  note: >-
    The paper concludes that the masks' cost can be ignored, and gives no threshold. That of 1% is ours.
  parts: # in the added tests, a mask is the cheaper of a bitmap and a list of the shortest indices
    shared:
      says: Doubling the images leaves the masks as they are
      test: exact
      measure: the growth of the file's masks
      unit: bytes
    large_budgets:
      says: From 10 images per class, masks add at most 1% to the values
      test: at_most
      paper: 1
      measure: the largest addition in Table 9
      unit: "%"
      added: true
    small_budgets:
      says: At 1 and 2 images per class, masks add at most 1% too
      test: at_most
      paper: 1
      measure: the largest addition in Table 9
      unit: "%"
      added: true
