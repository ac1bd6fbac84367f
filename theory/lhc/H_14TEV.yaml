description: "p p -> H by gluon fusion at 14 TeV, NLO QCD in the heavy-top limit: |y| < 2.5"
process: H
energy: 14000
bins:
  abs_y: [0, 0.5, 1, 1.5, 2, 2.5]
scale: 80.352
precision: 2e-5
technical: {x_nodes: 75}
