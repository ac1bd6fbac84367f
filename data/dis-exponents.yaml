# The default fit's ranges, iterated on its DIS data from those of NNPDF4.0. theory/README.md has the command.
sng: {smallx: [1.078, 1.116], largex: [1.442, 2.898]}
g: {smallx: [0.825, 1.062], largex: [1.144, 4.479]}
v: {smallx: [0.477, 0.704], largex: [1.593, 3.341]}
v3: {smallx: [0.11, 0.631], largex: [1.571, 3.422]}
v8: {smallx: [0.583, 0.818], largex: [1.585, 3.175]}
t3: {smallx: [-0.668, 0.982], largex: [1.735, 3.225]}
t8: {smallx: [0.494, 0.873], largex: [1.506, 3.347]}
t15: {smallx: [1.035, 1.147], largex: [1.4, 3.081]}
