# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F2
  section: B.1
  claim: Every linear bijection preserves the explained variance ratio of a subset of dimensions.
  defect: orthogonality
  rule: One counterexample refutes it.
  parts:
    preserved: {says: "A subset has the same share in both domains", test: exact, within: 1.0e-12}
- id: F3
  section: B.2
  claim: The domain with the higher top-k explained variance ratio keeps more after mapping back.
  defect: orthogonality
  rule: One counterexample refutes it.
  parts:
    ordering: {says: "The domain with the higher share keeps no less after mapping back", test: exact, within: 1.0e-12}
    strict: {says: "It keeps strictly more, even after a tie (cases that do not)", test: exact}
- id: F25
  section: E.6
  claim: The theory covers the DCT, DFT and DWT without limitation, and the log-polar and RBF transforms do not compact variance.
  rule: Each transform is tested against the corrected proposition, and compaction is measured.
  parts: # shares are fractions; "compact" means over half of the variance in 1/16 of the coordinates
    orthogonal: {says: "Proposition 1 holds for the orthonormal DCT, the DFT, and Haar and Daubechies wavelets", test: exact, within: 1.0e-10}
    official: {says: "It holds for the DCT as the official code scales it", test: exact, within: 1.0e-10}
    biorthogonal: {says: "It holds for a biorthogonal wavelet", test: exact, within: 1.0e-10}
    log_polar: {says: "Variance in the best 1/16 of log-polar samples (%)", test: at_most, paper: 50}
    rbf: {says: "Variance in the best 1/16 of RBF weights (%)", test: at_most, paper: 50}
