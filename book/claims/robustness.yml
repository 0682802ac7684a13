# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F11
  section: D.5, Table 7
  claim: FreD's sets give the highest accuracy under every type of corruption.
  rule: On each corruption, averaged over its severities, FreD is ahead of pixels and of IDC.
  answer:
    inconclusive: "In short runs with generated corruptions, FreD leads pixels and IDC on all 15 types, but some leads over IDC are within the noise."
  note: The paper claims nothing about the share kept.
  figures:
    table_7: {pixels: 30.4, idc: 38.5, frequency: 57.0} # mean over CIFAR-10-C, one image per class
    table_7_severest: {pixels: 29.4, idc: 37.3, frequency: 53.7} # the same at severity 5
  parts:
    pixels:
      says: FreD is ahead of pixels on every corruption
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: a smallest lead of 21.1 points, on contrast
    idc:
      says: FreD is ahead of IDC on every corruption
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: a smallest lead of 13.1 points, on contrast
    kept_pixels:
      says: Pixels keep a larger share of their clean accuracy than FreD does
      data: CIFAR-10
      test: exceeds
      measure: the share kept
      unit: "%"
      repeats: distillation seeds
      added: true
    kept_idc:
      says: IDC keeps a larger share than FreD does
      data: CIFAR-10
      test: exceeds
      measure: the share kept
      unit: "%"
      repeats: distillation seeds
      added: true
- id: F11b
  section: D.5, Figure 1
  claim: FreD's sets give the highest accuracy on a newly collected test set.
  rule: On CIFAR-10.1, FreD is ahead of pixels and of IDC.
  answer:
    not run: "We have not tested FreD's sets on CIFAR-10.1, the newly collected test set."
  needs: CIFAR-10.1, which the paper profile reads
  parts:
    new_test_set:
      says: On CIFAR-10.1, FreD is ahead of pixels and of IDC
      data: CIFAR-10.1
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F12
  section: D.6
  claim: Under one loss, FreD and memory addressing are about equally accurate.
  rule: Their clean accuracies lie within 2 points.
  answer:
    inconclusive: "The paper has FreD level with memory addressing, but in our short runs FreD is ahead by {tie}."
  parts:
    tie:
      says: FreD and addressing tie on clean images
      data: CIFAR-10
      test: near
      paper: 0
      within: 2
      measure: FreD's lead
      unit: points
- id: F12b
  section: D.6
  claim: FreD is more robust than memory addressing.
  rule: FreD is ahead on most types of corruption, and at the highest severity.
  answer:
    holds at reduced scale: "In short runs FreD beats memory addressing on most of the generated corruptions, and at the highest severity, with {robust}."
  parts:
    most:
      says: FreD is ahead on most types of corruption
      data: CIFAR-10
      test: at_least
      paper: 51
      measure: the share of types on which its mean is higher
      unit: "%"
      printed: most types
    robust:
      says: FreD is ahead at the highest severity
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F12c
  section: D.6, E.4
  claim: Memory addressing takes nearly three times as long as FreD to decode an image.
  rule: For one image at a time, addressing takes at least twice as long.
  answer:
    not run: "We have not timed how long memory addressing and FreD take to decode a single image."
  note: When a CPU decodes a whole set, addressing is the quicker, as [the chapter on costs](costs.ipynb) shows.
  needs: a timing of single images
  parts:
    single:
      says: For a single image, addressing takes at least twice as long as FreD
      test: at_least
      paper: 2
      measure: the ratio of their times
      unit: ×
      printed: nearly 3×
