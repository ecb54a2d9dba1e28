import sys
from dataclasses import asdict
from importlib.metadata import EntryPoint

import pytest

from crackbench import plugins
from crackbench.config import typed
from crackbench.config.resolve import resolve_request
from crackbench.config.settings import merge_settings, parse_arguments
from crackbench.config.sweep import read_sweep
from crackbench.config.user_code import bind_user_code
from crackbench.errors import UserError

SOURCE = """
class Net:
    def __init__(self, width=8, sizes=(1, 2), dropout: float = 0, depth=None, norm=print, *args, **kwargs):
        self.sizes = sizes

def my_loss(logits, target):
    return 0
"""


@pytest.fixture(autouse=True)
def isolate_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def write_source(tmp_path):
    def write(name, text=SOURCE):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def resolve_configs(*arguments):
    return resolve_request(parse_arguments(arguments), int).configs


def test_file_reference_becomes_a_method_with_options_and_a_scope(write_source):
    path = write_source("My Nets/Mine v1.2.py")
    arguments = ("methods=./My Nets/Mine v1.2.py:Net,UNET", "Net.train.lr=0.5", "network.sizes=3,4")
    mine, unet = resolve_configs(*arguments, "Net.network.dropout=0.1", "network.depth=3")
    assert (mine.method, mine.family, mine.train.lr) == ("Net", "segmenter", 0.5)
    assert mine.network == {"name": f"{path}:Net", "width": 8, "sizes": [3, 4], "dropout": 0.1, "depth": 3}
    assert (unet.method, unet.source_hash, unet.train.lr) == ("unet", None, 2e-3)
    assert typed.parse_stored_config(asdict(mine)) == mine
    assert plugins.call_with_options(plugins.load_object(f"{path}:Net"), {"sizes": [3, 4]}).sizes == (3, 4)


def test_equal_class_names_get_distinct_method_names(write_source):
    for name in ("a/one.py", "b/one.py", "two.py"):
        write_source(name, SOURCE + "UNet = data = Net")
    methods = "methods=a/one.py:Net,b/one.py:Net,two.py:Net,./two.py:Net,two.py:UNet,two.py:data,unet"
    names = [config.method for config in resolve_configs(methods)]
    assert names == ["a-one-Net", "b-one-Net", "two-Net", "two-UNet", "two-data", "unet"]
    assert [c.train.lr == 0.5 for c in resolve_configs(methods, "b-one-Net.train.lr=0.5")[:3]] == [False, True, False]
    with pytest.raises(UserError, match=r"Write two-UNet\.train\.lr"):
        resolve_configs(methods, "UNet.train.lr=0.5")


def test_scoped_settings_leave_with_a_replaced_method(write_source):
    write_source("mine.py")
    assert resolve_configs("methods=mine.py:Net", "Net.train.lr=0.5", "methods=unet")[0].train.lr == 2e-3


def test_subclass_of_a_module_takes_its_family_and_no_options(write_source):
    constructor = "    def __init__(self, width=3):\n        super().__init__(model_size='tiny')"
    path = write_source("mine.py", f"import crackbench\nclass Mine(crackbench.CrackDiff):\n{constructor}")
    (config,) = resolve_configs("method=mine.py:Mine")
    assert (config.family, config.network) == ("diffusion", {"name": f"{path}:Mine"})


def test_each_file_is_imported_once_with_its_own_siblings(write_source):
    for name in "ab":
        write_source(f"{name}/blocks.py", f"VALUE = '{name}'")
        write_source(f"{name}/late.py", "")
        write_source(f"{name}/mine.py", "import blocks\nfrom . import late\ndef build():\n    return blocks.VALUE")
    assert [plugins.load_object(f"{name}/mine.py:build")() for name in "ab"] == ["a", "b"]
    assert plugins.load_object("a/mine.py:build") is plugins.load_object("./a/../a/mine.py:build")


@pytest.mark.parametrize(
    ("source", "argument", "message"),
    [
        ("\ndef f(:", "method=mine.py:Net", r"mine\.py, line 2: SyntaxError"),
        ("\n\nimport absent_package", "method=mine.py:Net", r"mine\.py, line 3: ModuleNotFoundError"),
        ("import broken", "method=mine.py:Net", r"broken\.py, line 1: ZeroDivisionError"),
        ("raise SystemExit(0)", "method=mine.py:Net", "__main__"),
        (SOURCE, "method=other.py:Net", r"other\.py does not exist"),
        (SOURCE, "method=mine.py:net", "Did you mean 'Net'"),
        (SOURCE, "method=mine.py", r"PATH\.py:NAME"),
        ("Net = 3", "method=mine.py:Net", "class or a factory"),
        ("def Net(width): ...", "method=mine.py:Net", "'width' .* has no default"),
        ("class Net:\n    def training_step(self): ...", "method=mine.py:Net", "Subclass crackbench"),
        (SOURCE, "loss.name=mine.py:my_los", "Did you mean 'my_loss'"),
    ],
)
def test_invalid_user_code_is_refused_with_its_location(write_source, source, argument, message):
    write_source("mine.py", source)
    write_source("broken.py", "1 / 0")
    with pytest.raises(UserError, match=message):
        resolve_configs(argument)


def test_source_hash_follows_local_imports_and_ignores_location(write_source):
    for root in ("a", "b"):
        write_source(f"{root}/mine.py", "def Net():\n    from layers.conv import Conv")
        write_source(f"{root}/layers/conv.py", "from .base import Conv")
        base = write_source(f"{root}/layers/base.py", "Conv = 1")
    write_source("b/unrelated.py")
    original = plugins.compute_source_hash("a/mine.py:Net")
    assert plugins.compute_source_hash("b/mine.py:Net") == original
    base.write_text("Conv = 2")
    assert plugins.compute_source_hash("b/mine.py:Net") != original


def test_edited_plugin_is_refused(write_source, monkeypatch, tmp_path):
    write_source("my_net/__init__.py", "raise RuntimeError('Hashing must not import the package.')")
    blocks = write_source("my_net/blocks.py", "WIDTH = 1")
    monkeypatch.syspath_prepend(tmp_path)
    entry = EntryPoint("my-net", "my_net.network:Net", "crackbench.methods")
    monkeypatch.setattr(plugins, "list_entry_points", lambda: {"my-net": entry})
    stored_hash = f"network:{plugins.compute_source_hash('my-net')}"
    stored = typed.parse_stored_config({"network": {"name": "my-net"}, "source_hash": stored_hash})
    assert bind_user_code(stored, {}) == (stored, {})
    blocks.write_text("WIDTH = 2")
    with pytest.raises(UserError, match="code of my-net has changed"):
        bind_user_code(stored, {})
    stored.source_hash = None
    assert bind_user_code(stored, {}) == (stored, {})


def test_stored_reference_must_be_named_again_and_unchanged(write_source):
    path = write_source("my nets/mine.py")
    (stored,) = resolve_configs("method=my nets/mine.py:Net", "loss.name=my nets/mine.py:my_loss")
    assert stored.loss.name == f"{path}:my_loss"
    copy = write_source("copy.py")
    path.unlink()
    with pytest.raises(UserError, match=f"add 'method={path}:Net'"):
        bind_user_code(stored, {})
    bound, remaining = bind_user_code(stored, {"methods": "unet,copy.py:Net", "seed": "1"})
    assert (bound.network["name"], bound.loss.name, remaining) == (f"{copy}:Net", "bce_dice", {"seed": "1"})
    bound, remaining = bind_user_code(stored, {"method": "copy.py:Net", "loss.name": "copy.py:my_loss"})
    assert (bound.loss.name, remaining) == (f"{copy}:my_loss", {})
    copy.write_text(SOURCE + "raise RuntimeError('Changed code must not be executed.')")
    with pytest.raises(UserError, match="has changed"):
        bind_user_code(stored, {"method": "copy.py:Net"})


def test_sweep_varies_a_user_method_with_scoped_settings(write_source):
    write_source("mine.py")
    parameters = "parameters: {Net.network.width: {value: 3}, method: {values: [./mine.py:Net, unet]}}"
    path = write_source("sweep.yaml", f"method: grid\nmetric: {{name: val/f1, goal: maximize}}\n{parameters}")
    sweep = read_sweep(path, {})
    configs = [resolve_request(merge_settings(sweep.fixed, trial), int).configs[0] for trial in sweep.list_trials()]
    assert [(config.method, config.network.get("width")) for config in configs] == [("Net", 3), ("unet", None)]
