description: "p p -> Z/gamma -> mu+ mu- at 14 TeV, NLO QCD: 40 < M < 3000 GeV, muon pT > 15 GeV and |eta| < 2.4"
process: Z
energy: 14000
cuts: {lepton_pt: 15, lepton_eta: 2.4}
bins:
  mass: [40, 45, 50, 55, 60, 64, 68, 72, 76, 81, 86, 91, 96, 101, 106, 110, 115, 120, 126, 133, 141, 150, 160, 171, 185,
         200, 220, 243, 273, 320, 380, 440, 510, 600, 700, 830, 1000, 1500, 3000]
scale: centre
precision: 3e-4
