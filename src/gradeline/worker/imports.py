"""Watches which modules a hook imports, or tries to, and wraps the native readers that can be wrapped."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# They open files in native code, which raises no audit event. These functions take the path as an argument.
WRAPPED_READERS = {
    "faiss": ("read_index", "read_index_binary"),
    "pyarrow": ("memory_map", "input_stream"),
    "pyarrow.csv": ("read_csv", "open_csv"),
    "pyarrow.dataset": ("dataset",),
    "pyarrow.feather": ("read_table", "read_feather"),
    "pyarrow.ipc": ("open_file", "open_stream"),
    "pyarrow.json": ("read_json",),
    "pyarrow.parquet": ("read_table", "read_metadata", "read_schema", "ParquetFile.__init__"),
    "lxml.etree": ("parse",),
}
# These have no few functions through which every path goes.
UNOBSERVED_READERS = frozenset(
    [
        "annoy",
        "chromadb",
        "cv2",
        "duckdb",
        "h5py",
        "hnswlib",
        "lancedb",
        "llama_cpp",
        "lmdb",
        "onnxruntime",
        "polars",
        "pymupdf",
        "pypdfium2",
        "sqlite_vec",
        "tantivy",
        "usearch",
    ]
)
_STARTS_PROCESSES = "multiprocessing.popen_"


@dataclass
class ModuleNews:
    names: list[str] = field(default_factory=list)  # inputs
    own_files: list[str] = field(default_factory=list)
    files_elsewhere: list[str] = field(default_factory=list)
    unobserved: list[str] = field(default_factory=list)


class ImportWatcher:
    """A finder that goes first on `sys.meta_path`, to hear of every import. It finds nothing itself."""

    def __init__(self, name_of: Callable[[object], str | None], on_read: Callable[[object], None]) -> None:
        self.name_of, self.on_read = name_of, on_read
        self.first_path = tuple(filter(None, sys.path))
        self.wanted: dict[str, tuple[str, ...]] = {}  # the new modules that were asked for, and where Python looked
        self.known = set(sys.modules)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.known:
            self.known.add(name)
            self.wanted[name] = tuple(sys.path if path is None else path)
        if name not in WRAPPED_READERS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            self._wrap_after_loading(spec.loader, WRAPPED_READERS[name])
        return spec

    def _wrap_after_loading(self, loader: Any, readers: Sequence[str]) -> None:
        execute = loader.exec_module

        def execute_and_wrap(module: ModuleType) -> None:
            execute(module)
            for reader in readers:
                owner_name, _, function = reader.rpartition(".")
                owner = getattr(module, owner_name, None) if owner_name else module
                if hasattr(owner, function):
                    setattr(owner, function, self._reading(getattr(owner, function)))

        loader.exec_module = execute_and_wrap

    def _reading(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def watched(*arguments: Any, **options: Any) -> Any:
            for argument in (*arguments, *options.values()):
                for path in argument if isinstance(argument, list) else [argument]:
                    self.on_read(path)
            return function(*arguments, **options)

        return watched

    def take_news(self, is_installed: Callable[[str], bool]) -> ModuleNews:
        wanted, self.wanted = self.wanted, {}
        news = ModuleNews()
        looked_in: dict[str, set[str]] = {}
        for name, folders in wanted.items():
            if name.startswith(_STARTS_PROCESSES):
                news.unobserved.append("a process that your code starts")
            if name.partition(".")[0] not in sys.stdlib_module_names:
                self._describe(name, news, is_installed)
                for folder in filter(None, map(self.name_of, folders)):
                    looked_in.setdefault(folder, set()).add(name.rpartition(".")[2])
        # A module that appears in one of these folders would be found in place of another, or of none.
        news.names += [f"modules:{folder}|{','.join(sorted(names))}" for folder, names in looked_in.items()]
        return news

    def _describe(self, name: str, news: ModuleNews, is_installed: Callable[[str], bool]) -> None:
        module, is_top_level = sys.modules.get(name), "." not in name
        spec = getattr(module, "__spec__", None)
        file = spec.origin if spec and spec.has_location else None
        folders = list(spec.submodule_search_locations or []) if spec and not file else []
        is_in_repository = any(map(self.name_of, [file] if file else folders))
        if is_in_repository:
            if file:
                news.own_files.append(file)
        elif file and not is_installed(file) and not file.startswith(self.first_path):
            news.files_elsewhere.append(file)  # the hook put its folder on the path, so only the hook can find it
        elif is_top_level and name != "gradeline":  # an upgrade of gradeline must cost no call
            news.names.append(f"package:{name}")
        if module and name in UNOBSERVED_READERS:
            news.unobserved.append(f"the native code of {name}")
