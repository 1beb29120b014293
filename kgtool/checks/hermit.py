"""The HermiT reasoner that owlready2 bundles, in a process that can be stopped.

owlready2's own call has no time limit, fetches imports, and starts Java anew for each question.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from pyoxigraph import RdfFormat, Triple, serialize

from kgtool.errors import KgtoolError
from kgtool.store.scratch import scratch_folder


class Hermit:
    def __init__(self, seconds: float) -> None:
        """All questions together may take `seconds`; after that each raises `TimeoutError`."""
        java, package = shutil.which("java"), find_spec("owlready2")
        if not java:
            raise KgtoolError(
                "Checking OWL consistency needs Java, and there is no `java` on the PATH. "
                "Install Java 11 or later, or check without --owl and --axioms."
            )
        if not (package and package.origin):
            raise KgtoolError("Checking OWL consistency needs the Python package owlready2.")
        folder = Path(package.origin).with_name("hermit")
        classes = os.pathsep.join([str(folder), str(folder / "HermiT.jar")])
        self._command = [
            java,
            "-Dfile.encoding=UTF-8",
            "-cp",
            classes,
            "org.semanticweb.HermiT.cli.CommandLine",
        ]
        # Without this option, one xsd:date stops it.
        self._command += ["--consistency", "--ignoreUnsupportedDatatypes"]
        self._deadline = time.monotonic() + seconds

    def first_inconsistent(self, ontologies: Iterable[Iterable[Triple]]) -> int | None:
        """The position of the first ontology that is inconsistent, if one is."""
        with scratch_folder() as folder:
            files = []
            for number, triples in enumerate(ontologies):
                path = Path(folder, f"{number}.nt")
                # Java would fetch these, in OWL's namespace and in its forerunners'.
                local = (triple for triple in triples if not triple.predicate.value.endswith("imports"))
                serialize(local, path, RdfFormat.N_TRIPLES)
                files.append(path.as_uri())
            try:
                done = subprocess.run(
                    [*self._command, *files],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=max(0, self._deadline - time.monotonic()),
                )
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
        consistent = done.stdout.count(" is satisfiable.")
        if consistent == len(files):
            return None
        if "InconsistentOntologyException" in done.stderr:
            return consistent
        cause = (done.stderr.strip() or "it gave no answer").splitlines()[0].rpartition("Exception: ")[2]
        raise KgtoolError(f"HermiT cannot reason with these axioms, which must be OWL 2 DL: {cause}")
