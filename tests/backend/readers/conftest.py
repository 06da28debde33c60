import sys
import textwrap

import pytest

from rollscope_backend.readers import registry


@pytest.fixture
def install_plug_in(tmp_path, monkeypatch):
    """Installs a module as a package with one reader entry point, such as `module:Class`."""
    modules = []

    def install(entry_point, source):
        modules.append(module := entry_point.partition(":")[0])
        info = tmp_path / "packages" / f"{module}-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[rollscope.readers]\n{module} = {entry_point}\n")
        (info.parent / f"{module}.py").write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(info.parent)
        registry.load.cache_clear()

    yield install
    registry.load.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)
