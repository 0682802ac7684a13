# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F2
  section: B.1
  claim: Every invertible linear map preserves the share of variance that a subset of dimensions holds.
  answer:
    refuted: >-
      An invertible map need not preserve a share of the variance: in a stretched square, one axis holds 80% of
      it before mapping back and 50% after.
  defect: orthogonality
  rule: One counterexample refutes it.
  parts:
    preserved:
      says: A mask keeps the same share of the variance before and after mapping back
      test: exact
      within: 1.0e-12
      measure: for a stretched square, the difference between the two shares
- id: F3
  section: B.2
  claim: The transform whose best k coefficients hold more of the variance also keeps more after mapping back.
  answer:
    refuted: >-
      The transform whose best coefficients hold more variance can keep far less of it in the images, unless both
      transforms are orthogonal.
  defect: orthogonality
  rule: One counterexample refutes it.
  parts:
    ordering:
      says: The transform that sees more keeps no less
      test: exact
      within: 1.0e-12
      measure: for a stretched rectangle, the shortfall in its kept share
- id: F3b
  section: B.2
  claim: A transform that sees at least as much variance as another keeps strictly more.
  answer:
    misprint: >-
      Two transforms that tie can keep equal shares, so the corollary's "greater" should read "at least".
  misprint: true
  rule: One tie refutes it.
  parts:
    strict:
      says: After a tie between orthogonal maps, one keeps strictly more
      test: exact
      measure: the count of our tied examples in which neither does
      printed: greater
- id: F25
  section: E.6
  claim: Proposition 1 applies to the DCT, the DFT and the DWT without limitation.
  answer:
    refuted: >-
      The variance proposition holds for the orthogonal DCT, DFT and wavelets, but not for the DCT as the
      authors' own code scales it.
  defect: orthogonality
  rule: For each transform, the seen and the kept share agree under every mask that is tried.
  parts: # shares are fractions
    orthogonal:
      says: It holds for the orthonormal DCT, the DFT, and Haar's and Daubechies' wavelets
      test: exact
      within: 1.0e-10
      measure: the largest difference between the seen and the kept share
    official:
      says: It holds for the DCT as the authors' code scales it
      test: exact
      within: 1.0e-10
      measure: the largest difference between the seen and the kept share
    biorthogonal:
      says: It holds for a biorthogonal wavelet
      test: exact
      within: 1.0e-10
      measure: the largest difference between the seen and the kept share
      added: true
- id: F25b
  section: E.6
  claim: The log-polar and RBF transforms do not concentrate variance in a few dimensions.
  answer:
    reproduced: >-
      Log-polar and RBF transforms do not concentrate variance: their best sixteenth holds only {log_polar} and
      {rbf} of it.
  rule: The best sixteenth of the coordinates holds at most half of the variance.
  note: The paper gives no definitions, data or threshold, so these are ours.
  parts:
    log_polar:
      says: Log-polar samples of the bundled images are not compact
      test: at_most
      paper: 50
      measure: the variance in the best sixteenth of them
      unit: "%"
    rbf:
      says: Their RBF weights are not compact
      test: at_most
      paper: 50
      measure: the variance in the best sixteenth of them
      unit: "%"
