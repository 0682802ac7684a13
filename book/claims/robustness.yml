# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F11
  section: D.5, Table 7
  claim: FreD's sets are more robust to every corruption and to a new test set.
  rule: FreD is ahead on each corruption, and loses no more of its clean accuracy.
  figures:
    table_7: {pixels: 30.4, idc: 38.5, frequency: 57.0} # mean over CIFAR-10-C, one image per class
  parts: # a corruption's accuracy is the mean over its five severities
    pixels: {says: "FreD is ahead of pixels on every corruption (the closest)", test: exceeds}
    idc: {says: "It is ahead of IDC on every corruption (the closest)", test: exceeds}
    kept_pixels: {says: "It keeps as large a share of its clean accuracy as pixels do (difference in points)", test: at_least, paper: 0}
    kept_idc: {says: "It keeps as large a share as IDC does (difference in points)", test: at_least, paper: 0}
    new_test_set: {says: "It is ahead of both on CIFAR-10.1", test: exceeds}
- id: F12
  section: D.6
  claim: FreD ties with memory addressing, is more robust, and decodes about three times faster.
  rule: Accuracy, robustness and time are compared at one loss and budget.
  parts:
    tie: {says: "FreD's lead in clean accuracy is within 2 points", test: near, paper: 0, within: 2}
    robust: {says: "FreD is ahead at the highest severity", test: exceeds}
    faster: {says: "Decoding by addressing takes at least twice as long (ratio)", test: at_least, paper: 2}
