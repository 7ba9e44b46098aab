"""genc report, diff and why, on written snapshots: merging, files, bad input and awkward names."""

import os
import pty
import random
import re
import resource
import struct
import unittest
from pathlib import Path

from snapshots import BIAS, NONE, Snapshot, seal
from support import GENC, HERE, Case

AWKWARD = b"/gone/\x1b[2J\n\"</script>\xff\xe2\x80\xae\xc2\x9b caf\xc3\xa9"
AWKWARD_SHOWN = '/gone/\\x1b[2J\\x0a"</script>\\xff\\xe2\\x80\\xae\\xc2\\x9b café'


def one_site(path=b"[code]", direct=(100, 1), live=(0, 0), **process):
    snapshot = Snapshot(**process)
    snapshot.site([snapshot.frame(0x10, snapshot.module(path))], direct=direct, live=live)
    return snapshot


class Merging(Case):
    def test_processes_add_up_wherever_their_modules_lay(self):
        one_site(pid=1).save("a")
        one_site(pid=2, bias=BIAS + 4096).save("b")
        (leak,) = self.json("report", "a", "b")["leaks"]
        self.assertEqual((leak["bytes"], leak["stack"][0]["offset"]), (200, "0x10"))

    def test_only_the_latest_snapshot_of_a_process_counts(self):
        for sequence in (9, 10, 2):
            one_site(direct=(sequence, 1), sequence=sequence).save(f"{sequence}.snap")
        Path("notes.txt").touch()
        self.assertEqual(self.json("report", ".", "9.snap")["lost_bytes"], 10)
        self.assertEqual(self.json("diff", ".")["lost_bytes"], 8)

    def test_standard_input_limit_and_status(self):
        snapshot = Snapshot()
        for size in (10, 30, 20):
            snapshot.site([snapshot.frame(size)], direct=(size, 1))
        with open(snapshot.save("a"), "rb") as file:
            report = self.json("report", "-n", "2", "--error-exitcode", "3", "-",
                               stdin=file, status=3)
        self.assertEqual([leak["bytes"] for leak in report["leaks"]], [30, 20])
        self.assertEqual((report["lost_bytes"], report["omitted_leaks"]), (60, 1))

    def test_diff_leaves_out_what_shrank(self):
        one_site(direct=(100, 1), live=(500, 5)).save("a")
        one_site(direct=(300, 3), live=(100, 1), sequence=2).save("b")
        self.assertEqual(self.json("diff", "a", "b")["sites"], [])
        text = self.genc("diff", "--by", "lost", "a", "b").stdout
        self.assertIn("lost: +200 bytes in 2 blocks\n  still reachable: -400 bytes", text)
        self.assertIn("only one snapshot", self.genc("diff", "a", status=1).stderr)

    def test_diff_names_the_processes_that_grew(self):
        for pid, later in ((1, 100), (2, 300)):
            one_site(pid=pid).save(f"{pid}-before.snap")
            one_site(pid=pid, direct=(later, 1), sequence=2).save(f"{pid}-after.snap")
        (site,) = self.json("diff", ".")["sites"]
        self.assertEqual(site["processes"], [{"pid": 2, "executable": "program"}])
        self.assertIn("  In program (pid 2)\n", self.genc("diff", ".").stdout)

    def test_a_failed_check_is_not_called_clean(self):
        one_site(direct=(0, 0), failure=b"a thread would not stop").save("a")
        done = self.genc("report", "a")
        self.assertIn("a thread would not stop", done.stderr)
        self.assertIn("INCOMPLETE", done.stdout)

    def test_a_snapshot_from_the_first_release_still_opens(self):
        fixture = HERE / "fixtures/version-1.snap"
        report = self.json("report", fixture)
        self.assertEqual((report["lost_bytes"], report["lost_blocks"]), (3153131, 30))
        self.assertEqual(report["indirect_bytes"], 828)
        self.assertEqual(report["bad_frees"][0]["kind"], "double")
        roots = {site["paths"][0]["root"]["kind"] for site in self.json("why", fixture)["sites"]}
        self.assertLessEqual({"global", "tls"}, roots)

    def test_a_snapshot_of_version_2_still_opens(self):
        fixture = HERE / "fixtures/version-2.snap"
        report = self.json("report", fixture)
        self.assertEqual((report["lost_bytes"], report["lost_blocks"]), (3153131, 30))
        self.assertEqual(report["indirect_bytes"], 828)
        self.assertEqual(report["processes"][0]["command"], "./leaks")
        roots = {site["paths"][0]["root"]["kind"] for site in self.json("why", fixture)["sites"]}
        self.assertLessEqual({"global", "tls"}, roots)


class BadInput(Case):
    def refuses(self, content, message):
        Path("bad").write_bytes(content)
        done = self.genc("report", "bad", status=1)
        self.assertRegex(done.stderr, f"^genc: bad: .*{message}.*\n$")
        self.assertEqual(done.stdout, "")

    def test_damage_is_named(self):
        good = one_site().encode()
        self.refuses(b"", "empty")
        self.refuses(b'{"lost_bytes": 0}', "not a genc snapshot")
        for length in (4, 100, len(good) - 1):
            self.refuses(good[:length], "truncated")
        self.refuses(good + b"\n", "after its end")
        self.refuses(good[:-9] + b"x" + good[-8:], "checksum")
        self.refuses(seal(good[16:], version=4), "version 4")
        self.refuses(seal(struct.pack("<Q", 2**40) + good[24:]), "limit of 4 GiB")
        self.refuses(seal(good[16:24] + struct.pack("<Q", 2**63) + good[32:]), "out of place")

    def test_indices_are_checked(self):
        for section, fields, name in [
            ("frames", (0, 5, 0), "frame"),
            ("stacks", (9,), "stack"),
            ("sites", (NONE, 2, *[0] * 10), "site"),
            ("losses", (0, 1, 0, 0), "loss"),
            ("roots", (0, 99, 0, NONE, NONE, 0, 0), "root"),
            ("holders", (0, 0, 0, 0, 0, 0, 0, 0), "holder"),
        ]:
            snapshot = one_site()
            snapshot.add(section, *fields)
            self.refuses(snapshot.encode(), f"a {name} record")

    def test_endless_and_missing_input(self):
        self.assertIn("not a genc snapshot", self.genc("report", "/dev/zero", status=1).stderr)
        self.assertIn("No such file", self.genc("report", "missing", status=1).stderr)
        self.assertIn("no .snap files", self.genc("report", ".", status=1).stderr)

    def test_names_stay_text(self):
        one_site(AWKWARD, command=AWKWARD, live=(1, 1)).save("a")
        report = self.json("report", "a")
        self.assertEqual(report["leaks"][0]["stack"][0]["module"], AWKWARD_SHOWN)
        self.assertEqual(report["processes"][0]["command"], AWKWARD_SHOWN)
        for subcommand in ("report", "why"):
            done = self.genc(subcommand, "a")
            self.assertIn(AWKWARD_SHOWN, done.stdout)
            self.assertTrue((done.stdout + done.stderr).replace("\n", "").isprintable())


class Files(Case):
    def test_a_link_is_replaced_and_not_followed(self):
        Path("target").write_text("untouched")
        os.symlink("target", "soft")
        os.link("target", "hard")
        for name in ("soft", "hard"):
            self.genc("report", "-o", name, one_site().save("a"), umask=0)
            self.assertEqual(os.lstat(name).st_mode, 0o100600)
        self.assertEqual(Path("target").read_text(), "untouched")

    def test_a_failed_write_keeps_the_old_file(self):
        one_site().save("a")
        Path("out").write_text("old")
        done = self.genc("report", "-o", "out", "a", status=1, restore_signals=False,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)))
        self.assertIn("cannot write out", done.stderr)
        self.assertEqual(Path("out").read_text(), "old")
        self.assertEqual(sorted(os.listdir()), ["a", "out"])
        with open("/dev/full", "w") as full:
            self.assertIn("No space", self.genc("report", "a", stdout=full, status=1).stderr)

    def test_the_suffix_picks_the_format(self):
        one_site().save("a")
        for name, start in (("r.JSON", b"{"), ("r.html", b"<!DOCTYPE"), ("r.pb.gz", b"\x1f\x8b"),
                            ("r.log", b"genc: process")):
            self.genc("report", "-o", name, "a")
            self.assertTrue(Path(name).read_bytes().startswith(start), name)


class Suppressions(Case):
    def suppresses(self, content):
        Path("rules").write_bytes(content)
        one_site(b"[lib/libfoo.so.1]").save("a")
        return self.json("report", "--suppressions", "rules", "a")["lost_blocks"] == 0

    def test_patterns_are_leaksanitizers(self):
        for pattern in ("foo", "^[lib", "so.1]$", "lib*foo*1", "*", "^*foo*$",
                        "^[lib/libfoo.so.1]$"):
            self.assertTrue(self.suppresses(b"leak:" + pattern.encode()), pattern)
        for pattern in ("bar", "^foo", "foo$", "foo*lib", "f.o", "FOO", "^[lib$"):
            self.assertFalse(self.suppresses(b"leak:" + pattern.encode()), pattern)

    def test_a_file_reads_the_same_however_it_was_saved(self):
        for content in (b"# known\r\n\r\nleak:foo\r\n", b"#\rleak:foo\r", b"\xef\xbb\xbfleak:foo",
                        b" \tleak : foo \t\n\n", b"leak:\xc2\xa0foo\xc2\xa0\n"):
            self.assertTrue(self.suppresses(content), content)
        self.assertFalse(self.suppresses(b""))
        self.assertFalse(self.suppresses(b"  # leak:foo\n"))

    def test_mistakes_name_the_line(self):
        for content, message in ((b"leak:a\r\n\r\nrace:b\r\n", "rules:3: expected leak:PATTERN"),
                                 (b"leak: \n", "rules:1: leak: needs a pattern"),
                                 ("leak:a".encode("utf-16"), "UTF-8")):
            Path("rules").write_bytes(content)
            self.assertIn(message, self.genc("leaks", "-s", "rules", "true", status=2).stderr)
        self.assertIn("limit", self.genc("report", "-s", "/dev/zero", "a", status=2).stderr)

    def test_only_the_indirect_losses_behind_a_suppressed_block_go(self):
        snapshot = one_site(b"[foo]")
        held = snapshot.site([snapshot.frame(1)], indirect=(70, 7))
        snapshot.add("losses", held, 0, 50, 5)
        Path("rules").write_text("leak:foo\n")
        report = self.json("report", "-s", "rules", snapshot.save("a"))
        self.assertEqual((report["lost_bytes"], report["suppressed_bytes"]), (20, 150))


class Size(Case):
    def test_a_hundred_thousand_sites(self):
        choose = random.Random(1)
        snapshot = Snapshot()
        frames = [snapshot.frame(i) for i in range(100000)]
        for i in frames:
            snapshot.site([i, *choose.sample(frames, 3)], direct=(i + 1, 1), live=(i + 1, 1))
        snapshot.save("a")
        text = self.genc("report", "a").stdout
        self.assertEqual(len(re.findall("^Direct leak", text, re.M)), 100000)
        self.assertEqual(self.json("diff", one_site().save("b"), "a")["omitted_sites"], 99980)
        self.assertEqual(self.json("why", "a")["sites"][0]["reachable_bytes"], 100000)

    def test_progress_shows_on_a_terminal_only(self):
        """An input that comes late makes the work long on any machine."""
        one_site().save("a.snap")
        os.mkfifo("late")
        script = f"'{GENC}' report -o out . late & (sleep 0.4; cat a.snap) >late; wait"
        self.assertEqual(self.call("sh", "-c", script).stderr, "")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.call("sh", "-c", script, stderr=terminal)
        os.close(terminal)
        self.assertRegex(os.read(screen, 1000), rb"^\rgenc: reading sites: 0%.*\r\x1b\[K$")


if __name__ == "__main__":
    unittest.main()
