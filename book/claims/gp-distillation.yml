# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L13
  section: 5, Equation 11
  claim: The KL is the log evidence minus the ELBO.
  rule: It equals the direct Gaussian formula.
  parts:
    identity: {says: "Largest relative gap between the two", test: exact, within: 1.0e-5}
- id: L14
  section: 5, Figures 3 and 5
  claim: The KL falls as the points are optimised.
  rule: It is traced at fixed hyperparameters, on breast cancer and on a regression.
  parts:
    svgp: {says: "The SVGP ends below its start", test: exceeds, paired: true}
    collapsed: {says: "So does the collapsed bound, in which only the points are learnt", test: exceeds, paired: true}
    vanishes: {says: "It becomes vanishingly small: the last KL, in nats", test: at_most, paper: 1}
- id: L15
  section: 5, Figures 4 and 5
  claim: A downstream network's error falls with the KL.
  rule: A network is trained at each checkpoint, and the first is compared with the last.
  parts:
    svgp: {says: "Regression, SVGP (points and labels learnt)", test: exceeds, paired: true}
    collapsed: {says: "Regression, collapsed (labels fitted from the start)", test: exceeds, paired: true}
    cancer: {says: "Breast cancer, collapsed", test: exceeds, paired: true}
