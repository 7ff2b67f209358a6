"""Findings in a profile of Python, from records that are played back (see tests/playback.py)."""

import playback


def test_a_finding_has_its_line_in_the_module_that_was_called(
    script, prefix, tmp_path, monkeypatch
):
    _, env = playback.install(prefix, tmp_path)
    for name, value in (env | {"PYTHONPATH": tmp_path / "prefix/lib/nspy/python"}).items():
        monkeypatch.setenv(name, str(value))
    playback.Player(tmp_path).counts(playback.captured("faulty")[:1], by_cupti=True)
    said = script(f"""
        import contextlib, pathlib, sys, nspy
        sys.stderr = sys.stdout
        source = pathlib.Path({str(playback.DATA / "faults.cu")!r}).read_text()
        source += 'void touch() {{}} __global__ void tell() {{ printf("%d", threadIdx.x); }}'
        old, new = nspy.compile(source), nspy.compile("\\n\\n" + source)
        for used in [old], [new, new], [old, new]:
            with nspy.profile(set="sol") as p:
                for module in used:
                    # The stand-in driver fails the check that follows a call.
                    with contextlib.suppress(nspy.CudaError):
                        module.touch()
            print([(row["Line"], row["Source"]) for row in p.tables["findings"]])
    """)
    assert said.count("prints again in each pass") == 3
    assert [line for line in said.splitlines() if line.startswith("[")] == [
        "[(4, '    y[i] = x[j];')]",
        "[(6, '    y[i] = x[j];')]",
        "[(None, None)]",
    ]


def test_a_module_whose_header_is_gone_says_why_it_has_no_lines(
    script, prefix, tmp_path, monkeypatch
):
    _, env = playback.install(prefix, tmp_path)
    for name, value in (env | {"PYTHONPATH": tmp_path / "prefix/lib/nspy/python"}).items():
        monkeypatch.setenv(name, str(value))
    playback.Player(tmp_path).counts(playback.captured("faulty")[:1])
    (tmp_path / "faults.cuh").write_text((playback.DATA / "faults.cu").read_text())
    said = script("""
        import contextlib, os, sys, nspy
        sys.stderr = sys.stdout
        module = nspy.compile('#include "faults.cuh"\\nvoid touch() {}')
        os.remove("faults.cuh")
        with nspy.profile(set="sol") as p, contextlib.suppress(nspy.CudaError):
            module.touch()
        print([row["Line"] for row in p.tables["findings"]])
    """)
    assert "[None]" in said and "a module no longer builds" in said
