"""Compile Kotlin clients with their JNI file, and run them on a JVM with Android's org.json."""

import json
import os
import re
import subprocess
from pathlib import Path

# micromamba create -p DIR -c conda-forge kotlin 'llama.cpp=9222=cpu*'
TOOLS = Path(os.environ.get("KOTLIN_AND_LLAMA_CPP", "nowhere"))
ORG_JSON = Path("/usr/share/java/json-android.jar")  # Debian's libandroid-json-org-java
ARE_HERE = TOOLS.is_dir() and ORG_JSON.exists()
JDK = TOOLS / "lib/jvm"
_SHORT_LIVED = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]  # no threads that would not pay off
KINDS = {"Calls": "call", "Missing": "ask", "Declined": "decline", "Invalid": "invalid"}


def execute(*words):
    environment = os.environ | {"JAVA_HOME": str(JDK), "LC_ALL": "C.UTF-8"}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr


def build_library(client, out, *options):
    execute("cmake", "-S", client / "cpp", "-B", out, "-DCMAKE_BUILD_TYPE=Release", *options)
    execute("cmake", "--build", out)


class Clients:
    """The `kotlin` folders of packages, in one jar. Only the first gets its native library."""

    def __init__(self, work, folders, more=(), llama_cpp=TOOLS):
        self._work, sources = work, [*folders, *more]
        driver = Path(__file__).with_name("Driver.kt").read_text()
        for number, folder in enumerate(folders):
            head = (folder / "Engine.kt").read_text().splitlines()[0]
            sources.append(work / str(number) / "Driver.kt")
            sources[-1].parent.mkdir()
            sources[-1].write_text(re.sub(r"(?m)^package .*", head, driver))
        kotlinc = TOOLS / "libexec/kotlin/bin/kotlinc"
        options = [
            *(f"-J{option}" for option in _SHORT_LIVED),
            "-Werror",
            "-cp",
            ORG_JSON,
            "-include-runtime",
            "-d",
            work / "clients.jar",
        ]
        execute(kotlinc, *sources, *options)
        strict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
        build_library(folders[0], work / "native", f"-DLLAMA_CPP={llama_cpp}", strict)

    def share_library(self, built_for, package):
        """Give another client a copy of the library, whose class is renamed in place."""
        old, new = (name.replace(".", "/").encode() for name in (built_for, package))
        assert len(old) == len(new)
        (library,) = (self._work / "native").glob("libassistant.*")
        (self._work / package).mkdir()
        (self._work / package / library.name).write_bytes(library.read_bytes().replace(old, new))

    def run(self, package, jobs):
        jobs_file, seen = self._work / "jobs.json", self._work / "seen.json"
        jobs_file.write_text(json.dumps(jobs))
        libraries = f"{self._work / package}:{self._work / 'native'}"
        options = [*_SHORT_LIVED, "-Xcheck:jni", f"-Djava.library.path={libraries}"]
        jars = f"{self._work / 'clients.jar'}:{ORG_JSON}"
        execute(JDK / "bin/java", *options, "-cp", jars, f"{package}.DriverKt", jobs_file, seen)
        return json.loads(seen.read_text(encoding="utf-8"))


def comparable(reply):
    """What a client's reply and one of `predict` have in common, apart from the style of names."""

    def plain(value):
        if isinstance(value, dict):
            return {bare(key): plain(item) for key, item in value.items() if item is not None}
        return list(map(plain, value)) if isinstance(value, list) else value

    def bare(name):
        return name.replace("_", "").lower()

    calls = [(bare(call["name"]), plain(call["arguments"])) for call in reply["calls"]]
    return KINDS.get(reply["kind"], reply["kind"]), calls, sorted(reply.get("missing") or [])
