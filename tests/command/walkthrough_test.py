"""Follows docs/walkthrough.md: runs its commands in one shell, and expects its output.

The console blocks are sessions with other projects, which are not run.
"""

import os
import re
import signal
import subprocess
import unittest

from support import BUILD, PATIENCE_SECONDS, SOURCE, Case

SEPARATOR = "-- next block --\n"


def as_pattern(line):
    """Sizes, counts, pids and site ids vary. File names and line numbers must be right."""
    pattern = ""
    for i, part in enumerate(re.split(r"(\S+\.c:\d+|#\d+)", line.strip())):
        if i % 2:
            pattern += r"\S*" + re.escape(part)
        else:
            pieces = re.split(r"\b[0-9a-f]{8}\b|\d[\d.]*(?: bytes(?: \(.*?\))?| [KM]?i?B)?", part)
            pattern += ".+".join(map(re.escape, pieces))
    return pattern


class Walkthrough(Case):
    def test_the_page_leads_to_the_guilty_lines(self):
        page = (SOURCE / "docs/walkthrough.md").read_text()
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.S | re.M)
        commands = [text for kind, text in blocks if kind == "sh"]
        script = f"printf -- '{SEPARATOR}'\n".join(commands)
        path = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        os.symlink(SOURCE / "examples", "examples")
        with open("output", "w+") as output:
            shell = subprocess.Popen(**self.arguments(["bash", "-ec", script], path),
                                     stdout=output, stderr=output, start_new_session=True)
            try:
                shell.wait(PATIENCE_SECONDS)
            finally:
                if shell.returncode != 0:
                    os.killpg(shell.pid, signal.SIGKILL)
            output.seek(0)
            printed = output.read()
        self.assertEqual(shell.returncode, 0, printed)

        outputs = iter(printed.split(SEPARATOR))
        for kind, text in blocks:
            if kind == "sh":
                latest = next(outputs)
            elif kind == "text":
                lines = [line for line in text.splitlines() if line.strip() not in ("", "...")]
                self.assertRegex(latest, r"[\s\S]*".join(map(as_pattern, lines)))
            elif kind == "c":
                self.assertIn(text, (SOURCE / "examples/sessiond.c").read_text())


if __name__ == "__main__":
    unittest.main()
