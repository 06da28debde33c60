from random import Random

from rollscope_app.formatting import format_number
from rollscope_app.static_files import ASSETS


def test_the_browser_writes_figures_as_python_does(page):
    rng = Random(0)
    ties = [1.0625, 0.15625, 1000.5, 1001.5, 0.12345, 999.95]
    edges = [0, 9.9999e-5, 1e-4, 999.94, 1e12 - 1, 1e12, 1e-300, 1.7e308]
    sizes = [*ties, *edges, *(10 ** rng.uniform(-12, 16) for _ in range(500))]
    values = [sign * size for size in sizes for sign in (1, -1)]
    page.goto("/api/v1/health")
    written = page.evaluate(
        f"""async (values) => {{
          const {{ figure }} = await import("/{ASSETS}/words.js");
          return values.map((value) => figure(value, {{ signed: true }}));
        }}""",
        values,
    )
    assert written == [format_number(value, signed=True) for value in values]
