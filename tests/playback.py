"""Runs %%profile with no GPU: a copy of nspy whose collector, tests/data/fake_collector.c, plays
records back, beside a driver that describes an H200."""

import ctypes
import re
import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

DATA = Path(__file__).parent / "data"
# Of src/record/record.h.
NAME, METRICS, COUNT, SAMPLES, NOTE, EXCESS = 14, 34, 35, 36, 40, 45
CUPTI_REPLAY = 9
# By the driver's numbers: SMs, L2's size, and the threads, blocks, shared memory and registers that
# fit on an SM, with the shared memory that a block may have and that the driver adds. Then DRAM's
# clock and width.
H200 = "16=132 38=62914560 39=2048 106=32 81=233472 82=65536 97=232448 111=1024 36=3201000 37=6016"


def install(prefix, folder):
    """Returns a function that makes a manager for the copy's kernel, and its environment."""
    copy = folder / "prefix"
    for part in "bin/nspy", "lib/nspy", "share/nspy", "share/jupyter/kernels/nspy":
        (copy / part).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (prefix / part).is_dir() else shutil.copy)(prefix / part, copy / part)
    build = ["cc", "-shared", "-fPIC", "-I", DATA.parents[1] / "src"]
    subprocess.run([*build, DATA / "fake_driver.c", "-o", folder / "libcuda.so.1"], check=True)
    for collector in copy.glob("lib/nspy/collector-*.so"):
        subprocess.run([*build, DATA / "fake_collector.c", "-o", collector], check=True)
    specs = KernelSpecManager(kernel_dirs=[str(copy / "share/jupyter/kernels")])
    env = {"LD_LIBRARY_PATH": str(folder), "FAKE_GPUS": "90", "FAKE_LIMITS": H200}
    return lambda: KernelManager(kernel_name="nspy", kernel_spec_manager=specs), env


def frame(kind, payload):
    return struct.pack("II", kind, len(payload)) + payload


def texts(*words):
    return b"".join(str(word).encode() + b"\0" for word in words)


def captured(name):
    """The launches in tests/data/records, as dicts for Player.counts()."""
    data, symbols, metrics, launches = (DATA / f"records/{name}.records").read_bytes(), [], [], []
    while data:
        kind, size = struct.unpack_from("II", data)
        payload, data = data[8 : 8 + size], data[8 + size :]
        if kind == NAME:
            symbols.append(payload.rstrip(b"\0").decode())
        elif kind == METRICS:
            metrics = payload.rstrip(b"\0").decode().split("\0")
        elif kind == COUNT:
            symbol, _, _, registers, _, local, *shape, shared = struct.unpack_from("13I", payload)
            values = struct.unpack_from(f"{len(metrics)}d", payload, 52)
            launch = {"symbol": symbols[symbol], "grid": shape[:3], "block": shape[3:]}
            launch |= {"registers": registers, "local": local, "shared": shared}
            launches.append(launch | {"values": dict(zip(metrics, values, strict=True))})
    return launches


class Player:
    """Writes what the next runs of one runner will report. The counts are played first."""

    def __init__(self, work):
        self.work, self.symbols = work, []

    def name(self, symbol, out):
        self.symbols.append(symbol)
        out.append(frame(NAME, texts(symbol)))
        return len(self.symbols) - 1

    def counts(self, launches, by_cupti=False):
        metrics = list(dict.fromkeys(name for launch in launches for name in launch["values"]))
        out = [frame(METRICS, texts(*metrics))]
        if by_cupti:
            out.append(frame(NOTE, struct.pack("I", CUPTI_REPLAY).ljust(104, b"\0")))
        for launch in launches:
            head = [self.name(launch["symbol"], out), 0, 0, launch["registers"], 0, launch["local"]]
            head += [*launch["grid"], *launch["block"], launch["shared"]]
            values = [launch["values"].get(name, float("nan")) for name in metrics]
            out.append(frame(COUNT, struct.pack(f"=13I{len(values)}d", *head, *values)))
        (self.work / "counts.records").write_bytes(b"".join(out))

    def samples(self, symbol, samples, excess=((),)):
        """Each is a file, a line, an offset, a stall and a count. `excess` has a list for each
        launch, of a file, a line, an offset, sectors and wavefronts."""
        out = []
        name = self.name(symbol, out)
        for file, line, offset, stall, count in samples:
            out.append(
                frame(SAMPLES, struct.pack("3I", name, line, count) + texts(file, stall, offset))
            )
        for launch in excess:
            out.append(frame(EXCESS, struct.pack("4I2Q", name, 1, 0, 0, 0, 0) + texts("")))
            for file, *numbers in launch:
                out.append(frame(EXCESS, struct.pack("4I2Q", name, 0, *numbers) + texts(file)))
        (self.work / "samples.records").write_bytes(b"".join(out))


class Place(NamedTuple):
    file: str
    line: int
    offset: int
    text: str


class Correlation(ctypes.Structure):
    """CUpti_GetSassToSourceCorrelationParams"""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("function", ctypes.c_char_p),
        ("cubin_size", ctypes.c_size_t),
        ("line", ctypes.c_uint32),
        ("offset", ctypes.c_uint64),
        ("file", ctypes.c_char_p),
        ("folder", ctypes.c_char_p),
    )


def places(nb, name, symbol):
    """Each instruction of a kernel that the runner has loaded, at the line that CUPTI gives it."""
    listing = re.findall(r"^([\da-f]{4}) +(.*?)(?: +//.*)?$", nb.run(f"%sass {name}").stdout, re.M)
    children = psutil.Process(nb.process.pid).children()
    mapped = {part.path for child in children for part in child.memory_maps()}
    cupti = ctypes.CDLL(next(path for path in mapped if "libcupti.so" in path))
    modules = [Path(path).read_bytes() for path in mapped if re.search(r"/cell-\d+\.so$", path)]
    module = next(data for data in modules if f".text.{symbol}".encode() in data)
    cubin = module[module.rindex(b"\x7fELF", 0, module.index(f".text.{symbol}".encode())) :]
    found = []
    for offset, text in listing:
        asked = Correlation(ctypes.sizeof(Correlation), cubin, symbol.encode(), len(cubin))
        asked.offset = int(offset, 16)
        assert cupti.cuptiGetSassToSourceCorrelation(ctypes.byref(asked)) == 0
        path = Path(asked.folder.decode(), asked.file.decode())
        found.append(Place(str(path), asked.line, asked.offset, text))
    return found
