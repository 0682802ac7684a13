# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F8
  section: D.2, Tables 2-4
  claim: The gains hold at 128 and 256 pixels, and exceed GLaD's.
  rule: FreD is ahead of pixels and of GLaD on the ImageNet subsets.
  needs: ImageNet, StyleGAN-XL and days of a GPU
  figures:
    table_2: {pixels: 47.7, idc: 61.4, frequency: 66.8} # ImageNette, TM, one image per class
  parts:
    pixels: {says: "FreD is ahead of pixels on every subset (the closest)", test: exceeds}
    glad: {says: "It is ahead of GLaD", test: exceeds}
- id: F9
  section: D.3, Table 5
  claim: The gains hold on a large data set.
  rule: FreD is ahead of pixels and of IDC on LSUN.
  needs: LSUN and hours of a GPU
  figures:
    table_5: {pixels: 22.3, idc: 27.4, frequency: 37.1} # LSUN-10k, DM, one image per class
  parts:
    pixels: {says: "FreD is ahead of pixels", test: exceeds}
    idc: {says: "It is ahead of IDC", test: exceeds}
