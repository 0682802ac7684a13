# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F4
  section: C.1-C.3
  claim: The experiments use the described ConvNet, the DCT, momentum 0.5, no whitening and five networks.
  answer:
    reproduced: >-
      The authors' code uses the network, transform and settings that the paper describes.
  rule: Each statement is compared with the official code.
  figures:
    text: {transform: dct, momentum: 0.5, zca: false, iterations: 15000, networks: 5}
    scripts: # the run_*_FreD.sh files of the official code, at commit 9f35a7a
      TM: {transform: dct, momentum: 0.5, zca: false, iterations: 15000, networks: 5}
      DM: {transform: dct, momentum: 0.5, zca: false, iterations: 20000, networks: 5}
      DC: {transform: dct, momentum: 0.5, zca: false, iterations: 1000, networks: 5}
      ImageNet TM: {transform: dct, momentum: 0.5, zca: false, iterations: 15000, networks: 5}
      ImageNet DM: {transform: dct, momentum: 0.5, zca: false, iterations: 1000, networks: 5}
      ImageNet DC: {transform: dct, momentum: 0.5, zca: false, iterations: 1000, networks: 5}
      3D MNIST DM: {transform: dct, momentum: 0.5, zca: false, iterations: 1000, networks: 5}
    weights: {32: 320010, 128: 615690} # of the official ConvNet, for ten classes in colour, by side
    random_mnist: 64.9 ± 3.5 # Table 1: one random image per class
  parts:
    network:
      says: The network of section C.2 has as many weights as the code's, at 32 and at 128 pixels
      test: exact
      measure: the count of sizes at which they differ
    settings:
      says: The scripts use the DCT, momentum 0.5, no whitening and five networks
      test: exact
      measure: the count of settings that differ
- id: F4b
  section: C.3
  claim: Each experiment runs for 15,000 iterations.
  answer:
    misprint: >-
      The paper says that every experiment runs 15,000 iterations, but only trajectory matching does; the other
      scripts run 1,000 or 20,000.
  misprint: true
  rule: The statement is compared with the official scripts.
  parts:
    iterations:
      says: Every official script runs 15,000 iterations
      test: exact
      measure: the count of scripts that do not
      printed: 15,000 iterations
