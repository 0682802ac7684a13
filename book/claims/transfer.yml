# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F10
  section: D.4, Table 6
  claim: The gains hold for DC, DM and TM, and for networks not seen while distilling.
  rule: FreD is ahead of pixels in every cell of a grid of losses and networks.
  figures:
    table_6: # CIFAR-10 at two images per class: [pixels, FreD]
      dc: {alexnet: [20.0, 39.8], vgg11: [28.0, 38.8], resnet18: [18.1, 33.0]}
      dm: {alexnet: [20.7, 46.4], vgg11: [22.3, 48.1], resnet18: [22.3, 49.7]}
      tm: {alexnet: [26.1, 44.1], vgg11: [38.0, 51.0], resnet18: [35.2, 53.9]}
  parts: # each is judged by the network on which FreD's lead is fewest standard errors
    dc: {says: "Under DC, FreD is ahead of pixels on all four networks (the closest)", test: exceeds}
    dm: {says: "Under DM, FreD is ahead of pixels on all four networks (the closest)", test: exceeds}
    tm: {says: "Under TM, FreD is ahead of pixels on all four networks (the closest)", test: exceeds}
- id: F13
  section: D.7
  claim: FreD improves BPTT, with a tenth of the iterations.
  rule: Under BPTT, FreD is ahead of pixels by more than two standard errors.
  figures: {pixels: 49, frequency: 57.4} # one image per class; the first lacks its decimal in print
  parts:
    equal: {says: "At equal steps FreD is ahead of pixels", test: exceeds}
    tenth: {says: "It is ahead of pixels that get ten times the steps", test: exceeds}
