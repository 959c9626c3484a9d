import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_runs_of_maps_for_a_gpu_give_the_cpu_models_bits(shop):
    shop.cc("--gpu", "-c", shop.programs / "gpu_runs.asc", "-o", "host.o", "-mllvm", "-uncanny-gpu-save=.")
    code = (shop.folder / "runs.ll").read_text()
    assert len(re.findall(r"define .*@uncanny\.run", code)) == 2

    # A fault ends a fiber by an exception.
    code = code.replace("nounwind", "nofree")
    shop.write("runs.ll", re.sub(r"^target .*|\bptx_kernel\b", "", code, flags=re.MULTILINE))
    tools = Path(sys.prefix)
    sources = ["runs.ll", shop.programs / "on_fibers.cpp", ROOT / "tests/gpucore/block.cpp"]
    includes = [f"-I{ROOT / folder}" for folder in ("include", "src", "tests")]
    shop.run(tools / "bin/clang++", "-std=c++20", "-O1", "-w", "-fPIC", "-c", *includes, *sources)
    libraries = [f"-L{tools}/lib", f"-Wl,-rpath,{tools}/lib", "-lboost_context"]
    lines = shop.output_of("host.o", "runs.o", "on_fibers.o", "block.o", *libraries).splitlines()
    assert lines[0] == "60 the same"
    assert lines[1].startswith("MulAddDst writes dst at offset 32772")
