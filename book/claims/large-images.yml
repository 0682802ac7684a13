# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F8
  section: D.2, Tables 2-4
  claim: FreD's gain over pixels holds at 128 and 256 pixels.
  rule: FreD is ahead of pixels on the ImageNet subsets.
  answer:
    holds at reduced scale: "In a short run on a copy of ImageNette at 128 pixels, FreD beats pixels by {short.gap}; we did not run 256 pixels."
  needs: ImageNet and days of a GPU
  figures:
    table_2: {pixels: 47.7, idc: 61.4, frequency: 66.8} # ImageNette, TM, one image per class
  parts:
    pixels:
      says: At 128 pixels FreD is ahead of pixels on each of six subsets
      data: ImageNet
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 66.8 against 47.7% on ImageNette
    short:
      says: In a short run on ImageNette, FreD is ahead of pixels
      data: ImageNet
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 66.8 against 47.7%
    larger:
      says: At 256 pixels it is ahead on ImageNet-A to -E
      data: ImageNet
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
- id: F8b
  section: D.2, Tables 3 and 4
  claim: On large images FreD beats GLaD.
  rule: FreD is ahead of GLaD on ImageNet-A to -E.
  answer:
    not run: "We have not compared FreD with GLaD, which needs ImageNet and a pretrained image generator."
  needs: ImageNet, StyleGAN-XL and days of a GPU
  parts:
    glad:
      says: FreD is ahead of GLaD
      data: ImageNet
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 67.7 against 50.7% on ImageNet-A under TM
- id: F9
  section: D.3, Table 5
  claim: FreD's gains hold on a data set with very many images.
  rule: FreD is ahead of pixels and of IDC on LSUN.
  answer:
    not run: "We have not run FreD on LSUN, the paper's test on a very large data set."
  needs: LSUN and hours of a GPU
  figures:
    table_5: {pixels: 22.3, idc: 27.4, frequency: 37.1} # LSUN-10k, DM, one image per class
  parts:
    pixels:
      says: On LSUN, FreD is ahead of pixels
      data: LSUN
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 37.1 against 22.3%
    idc:
      says: On LSUN, FreD is ahead of IDC
      data: LSUN
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 37.1 against 27.4%
