"""A project of a user's, with warpcheck installed or fetched."""
import re
import subprocess
import tarfile
from pathlib import Path

from harness import NVCC, ROOT, WARPCHECK

BUILD = Path(WARPCHECK).parents[1]


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def build_and_test(folder, *options):
    run("cmake", "-G", "Ninja", "-S", ROOT / "examples/project", "-B", folder, f"-DCMAKE_CUDA_COMPILER={NVCC}", *options)
    run("cmake", "--build", folder)
    assert "0 tests failed out of 2" in run("ctest", "--test-dir", folder, "-j", "2", "-L", "warpcheck", "--output-on-failure")
    assert "reverse.cu" in (folder / "reverse.info").read_text()


def test_archives_hold_a_package_that_can_be_moved(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    [package], [tarball] = tmp_path.glob("*.deb"), tmp_path.glob("*.tar.gz")
    assert "libdw1" in run("dpkg-deb", "--field", package, "Depends")
    assert "./usr/share/man/man1/warpcheck.1" in run("dpkg-deb", "--contents", package)
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path / "mön dossier")
    build_and_test(tmp_path / "build", f"-DCMAKE_PREFIX_PATH={next((tmp_path / 'mön dossier').iterdir())}")


def test_fetched(tmp_path):
    build_and_test(tmp_path, f"-DWARPCHECK_GIT=file://{ROOT}", f"-DWARPCHECK_EXECUTABLE={WARPCHECK}")
    assert not list(tmp_path.glob("_deps/warpcheck-build/tests")) and not list(tmp_path.glob("_deps/warpcheck-build/src/machine"))


def test_tutorial(tmp_path):
    page = (ROOT / "docs/first-kernel-test.md").read_text()
    for name, text in re.findall(r"^`(.+)`:\n\n```\w+\n((?s:.*?))```", page, re.M):
        (tmp_path / name).write_text(text)
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_CUDA_COMPILER={NVCC}", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    output = run("env", "WARPCHECK_REQUIRE_DEVICE=1", "prefix/bin/warpcheck", "ctest", "--test-dir", "build", cwd=tmp_path)
    assert "0 tests failed out of 3" in output
