"""A form of one's own, for `methods.form` in a runcard: powers of x and 1 - x, in the manner of HERAPDF."""

# (start, low, high) of a flat prior, or one number to fix a parameter.
PARAMETERS = {
    "a_uv": (0.7, 0.2, 1.5),
    "b_uv": (4.0, 2.0, 7.0),
    "e_uv": (3.0, -5.0, 20.0),
    "a_dv": (0.8, 0.2, 1.5),
    "b_dv": (5.0, 2.0, 9.0),
    "n_sea": (0.15, 0.0, 0.5),
    "a_sea": (-0.1, -0.4, 0.2),
    "b_sea": 8.0,
    "d_sea": (0.0, -5.0, 10.0),
    "strangeness": (0.5, 0.0, 1.5),
    "a_g": (0.0, -0.5, 0.8),
    "b_g": (7.0, 1.0, 20.0),
}


def xf(x, p):
    """x f at Q0. The sum rules set the normalisations of uv, dv and g."""

    def powers(name):
        return x ** p[f"a_{name}"] * (1 - x) ** p[f"b_{name}"]

    sea = p["n_sea"] * powers("sea") * (1 + p["d_sea"] * x)
    return {
        "g": powers("g"),
        "uv": powers("uv") * (1 + p["e_uv"] * x**2),
        "dv": powers("dv"),
        "ubar": sea,
        "dbar": sea,
        "s": p["strangeness"] * sea,
        "sbar": p["strangeness"] * sea,
        "c": 0,
    }
