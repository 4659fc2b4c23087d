"""Uses pages as a reader would. WAITLAB and SAMPLE_PAGE name the programs that write them."""

import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from browser import Browser
from selenium.webdriver.common.keys import Keys

ROOT = Path(__file__).resolve().parents[2]
CHECKOUT = ROOT / "corpus/traces/checkout.csv.gz"
HEADER = "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth\n"
HOSTILE = "</script><script>document.title='run'</script><!--"
WRONG = "rgb(208, 28, 44)"


def setUpModule() -> None:
    global browser, scratch
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    scratch = Path(folder.name)
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    browser = Browser(scratch)
    unittest.addModuleCleanup(browser.driver.quit)


def waitlab(*arguments: object, given: str | None = None, status: int = 0) -> str:
    done = subprocess.run([os.environ["WAITLAB"], *map(str, arguments)], input=given, text=True,
                          cwd=ROOT, capture_output=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def page(name: str, *arguments: object, **options: Any) -> tuple[Path, str]:
    """The page that a command writes, and what it prints."""
    path = scratch / f"{name}.html"
    return path, waitlab(*arguments, "--html", path, **options)


def trace_of(rows: Iterable[tuple[int, int, str, str, int]]) -> str:
    """For backend 1, from (seq, end in us, type, event, duration in us)."""
    return HEADER + "".join(f"1,{seq},{end * 1000},{kind},{event},{duration},0,0\n"
                            for seq, end, kind, event, duration in rows)


class PageTest(unittest.TestCase):
    def tearDown(self) -> None:
        self.assertEqual(browser.console(), [])
        self.assertEqual(browser.value("document.body.dataset.state"), "ready")
        self.assertEqual(browser.all("img, main script, header script"), [])

    def assert_fits_narrow_window(self, path: Path) -> None:
        browser.open(path, width=360)
        self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), 360)


class RecordedCheckout(PageTest):
    @classmethod
    def setUpClass(cls) -> None:
        cls.path, printed = page("checkout", "explain", CHECKOUT, "--format", "json")
        cls.slowest = json.loads(printed)["slowest"][0]
        cls.backend = f"pid {cls.slowest['pid']}"

    def setUp(self) -> None:
        browser.open(self.path)

    def test_says_what_made_requests_slow(self) -> None:
        self.assertEqual(browser.text("#finding"), "53 of 1,257 requests took over 8 ms. "
                         "Lock:transactionid dominates 46 of them.")
        self.assertEqual(browser.text("#timeline-note"), "Every record of these backends is here.")
        self.assertEqual([one.get_attribute("id") for one in browser.all("section:not([hidden])")],
                         [f"{name}-section" for name in
                          ["profile", "latency", "timeline", "slowest", "statements", "waits"]])

    def test_show_highlights_its_request_and_lists_its_waits(self) -> None:
        whole = browser.view()
        browser.click("#slowest button")
        start, end = browser.view()
        self.assertAlmostEqual(end - start, 1.5 * self.slowest["latency_ns"], delta=2)
        self.assertIn(f"A request of 75.6 ms in {self.backend}", browser.text("#selection h3"))
        self.assertEqual([row[1] for row in browser.rows("#selection")[1:]],
                         [wait["wait"] for wait in self.slowest["waits"]] + ["(uncovered)"])
        self.assertIn("75.6 ms", browser.text("#slowest tr.chosen"))
        y = browser.place(self.backend, "waits")
        outline = "rgb(53, 102, 176)"
        self.assertEqual(browser.pixel_row(y).count(outline), 4)
        self.assertIn("Lock:transactionid, 74.1 ms", browser.tooltip_at(600, y + 4))
        self.assertNotIn(WRONG, browser.pixel_row(y))

        browser.press(Keys.ESCAPE)
        self.assertEqual(browser.text("#selection") + browser.text("#slowest tr.chosen"), "")
        self.assertNotIn(outline, browser.pixel_row(y))
        browser.point(600, y + 4).click().perform()
        self.assertIn("A request of 75.6 ms", browser.text("#selection h3"))
        browser.click("#zoom-all")
        self.assertEqual(browser.view(), whole)

    def test_a_tooltip_goes_when_the_view_moves(self) -> None:
        for move in [lambda: browser.press(Keys.RIGHT), lambda: browser.press("-"),
                     lambda: browser.value("scrollBy(0, -50)")]:
            browser.click("#slowest button")
            self.assertIn("Lock", browser.tooltip_at(600, browser.place(self.backend, "waits") + 4))
            move()
            browser.settle()
            self.assertEqual(browser.text("#tooltip"), "")

    def test_a_drag_moves_the_view_and_selects_nothing_new(self) -> None:
        browser.click("#slowest button")
        start, end = browser.view()
        browser.point(600, 5).click_and_hold().move_by_offset(-100, 0).release().perform()
        self.assertGreater(browser.view()[0], start)
        self.assertAlmostEqual(browser.view()[1] - browser.view()[0], end - start)
        self.assertIn("75.6 ms", browser.text("#selection h3"))

    def test_each_key_that_the_help_names_works(self) -> None:
        self.assertEqual(browser.text("#help kbd"), "← → ↑ ↓ + − 0 n p Esc")
        while browser.value("document.activeElement.id") != "timeline":
            browser.press(Keys.TAB)
        _, span = browser.view()
        browser.press("+")
        self.assertEqual(browser.view(), [span / 4, span * 3 / 4])
        browser.press(Keys.RIGHT)
        self.assertGreater(browser.view()[0], span / 4)
        browser.press(Keys.LEFT)
        self.assertAlmostEqual(browser.view()[0], span / 4, delta=1)
        browser.press("+", "-")
        self.assertAlmostEqual(browser.view()[0], span / 4, delta=1)
        browser.press("0")
        self.assertEqual(browser.view(), [0, span])
        browser.press("n")
        first = browser.text("#selection h3")
        self.assertIn("A request of", first)
        browser.press("n")
        self.assertNotEqual(browser.text("#selection h3"), first)
        browser.press("p")
        self.assertEqual(browser.text("#selection h3"), first)

    def test_a_table_says_where_it_stops(self) -> None:
        self.assertEqual(len(browser.rows("#slowest tbody")), 25)
        self.assertIn("These are the 25 slowest requests of 1,257.", browser.text("#slowest"))
        browser.click("#slowest .note button")
        self.assertEqual(len(browser.rows("#slowest tbody")), 100)
        self.assertIn("These are the 100 slowest requests of 1,257.", browser.text("#slowest"))

    def test_a_narrow_window_shows_all_of_the_profile(self) -> None:
        self.assert_fits_narrow_window(self.path)
        self.assertEqual(browser.rows("#profile")[-1][0], "(uncovered)")
        self.assertEqual(browser.value("""((one) => [one.scrollWidth - one.clientWidth,
            one.scrollHeight - one.clientHeight])(document.getElementById('profile'))"""), [0, 0])
        browser.click("#slowest button")
        self.assertIn("Lock", browser.tooltip_at(190, browser.place(self.backend, "waits") + 4))

    def test_the_theme_follows_the_system_and_the_button(self) -> None:
        def is_dark() -> bool:
            colours = browser.value("""['backgroundColor', 'color'].map(
                (part) => getComputedStyle(document.body)[part])""")
            paper, ink = (sum(map(int, re.findall(r"\d+", colour))) for colour in colours)
            # The canvas is painted in the legend's colours, whichever they are.
            self.assertIn(browser.legend()["Client:ClientRead"],
                          browser.pixel_row(browser.place(self.backend, "waits")))
            return paper < ink

        self.assertFalse(is_dark())
        browser.click("#theme")
        self.assertTrue(is_dark())
        browser.open(self.path, scheme="dark")
        self.assertTrue(is_dark())


class MadeUpTraces(PageTest):
    def test_each_wait_has_its_own_colour_and_a_tooltip_names_the_one_that_is_drawn(self) -> None:
        # Waits of under one pixel to over two, end to end, between two long ones.
        rows, end = [(0, 4000, "Client", "ClientRead", 4000)], 4000
        for seq in range(1, 41):
            duration = 4 + seq * 7 % 17
            end += duration
            rows.append((seq, end, ["IO", "LWLock", "Extension"][seq % 3], f"Event{seq}", duration))
        rows.append((41, end + 4000, "Client", "ClientRead", 4000))
        browser.open(page("narrow", "explain", "-", given=trace_of(rows))[0])
        waits = {colour: name for name, colour in browser.legend().items() if ":" in name}
        self.assertEqual(len(waits), 42)  # With ClientRead, and uncovered time.

        y = browser.place("pid 1", "waits")
        drawn = [(x, waits[colour]) for x, colour in enumerate(browser.pixel_row(y))
                 if "Event" in waits.get(colour, "")]
        self.assertGreater(len({name for _, name in drawn}), 30)
        for x, name in drawn[:30]:
            self.assertEqual(browser.tooltip_at(x, y + 4).split(",")[0], name)

    def test_lost_records_are_drawn_as_lost(self) -> None:
        rows = [(7, 1000, "IO", "DataFileRead", 1000), (20, 4000, "IO", "DataFileRead", 1000),
                (21, 6000, "IO", "DataFileRead", 1000)]
        browser.open(page("lossy", "explain", "-", given=trace_of(rows))[0])
        self.assertIn("These backends lost 19 records", browser.text("#timeline-note"))
        self.assertNotIn("Every record of these backends", browser.text("#timeline-note"))
        self.assertIn("lost records", browser.legend())
        y = browser.place("pid 1", "waits")
        pixels = browser.pixel_row(y)

        def x_of(ms: float) -> int:
            return int(96 + (len(pixels) - 96) * ms / 6)

        self.assertIn(WRONG, pixels[x_of(1.5):x_of(2.5)])
        self.assertEqual(browser.tooltip_at(x_of(2), y + 4), "12 records lost in 2 ms")
        self.assertIn("7 records lost", browser.tooltip_at(96, y + 4))
        # Time between two records that follow each other is known to hold no wait.
        self.assertNotIn(WRONG, pixels[x_of(3.1):])
        self.assertIn("Uncovered, 1 ms", browser.tooltip_at(x_of(4.5), y + 4))

    def test_short_waits_do_not_hide_the_time_between_them(self) -> None:
        rows = [(seq, 500 * (seq + 1), "IO", "DataFileRead", 5) for seq in range(4000)]
        browser.open(page("busy", "explain", "-", given=trace_of(rows))[0])
        y, legend = browser.place("pid 1", "waits"), browser.legend()
        self.assertEqual(set(browser.pixel_row(y + 10)[100:-4]), {legend["uncovered: no wait"]})
        self.assertEqual(set(browser.pixel_row(y + 15)[100:-4]), {legend["IO:DataFileRead"]})

    def test_each_slow_request_of_a_large_trace_has_its_waits(self) -> None:
        # Backend 2 has too many records for a window around each request of backend 1.
        lap = [(0, "Query,Idle,0"), (1000, "Query,ExecStart,0"), (9500, "Lock,tuple,8000"),
               (9900, "Query,TxnCommit,0")]
        text = HEADER + "".join(
            f"1,{4 * number + at},{(10_000 * number + end) * 1000 + number * (at > 1)},{row},0,0\n"
            for number in range(200) for at, (end, row) in enumerate(lap))
        text += "".join(f"2,{n},{(n + 1) * 10_000},IO,WalSync,1,0,0\n" for n in range(200_000))
        browser.open(page("large", "explain", "-", given=text)[0])
        self.assertIn("200 of 200 requests", browser.text("#finding"))
        browser.click("#zoom-all")
        browser.press("n", "n")  # Among the least slow.
        self.assertEqual(browser.rows("#selection")[1][1:3], ["Lock:tuple", "8 ms"])
        self.assertRegex(browser.tooltip_at(600, browser.place("pid 2", "waits") + 15),
                         "^Summary of .* Uncovered: about 9")

    def test_an_empty_trace(self) -> None:
        browser.open(page("empty", "explain", "-", given=HEADER)[0])
        self.assertEqual(browser.text("#finding"), "The trace holds no whole request.")

    def test_a_trace_too_large_for_a_page_with_names_that_must_stay_text(self) -> None:
        path = scratch / "sample.html"
        subprocess.run([os.environ["SAMPLE_PAGE"], "2000", path], check=True)
        self.assertLess(path.stat().st_size, 10_000_000)
        browser.open(path)
        self.assertEqual(browser.driver.title, f"{HOSTILE} - waitlab")
        self.assertIn(f"Extension:{HOSTILE}", browser.legend())
        self.assertIn("=1+1 32,000", browser.text("#statements"))
        self.assertIn("single records only around the slowest", browser.text("#timeline-note"))
        self.assertIn("reference rule: 640 waits wrong", browser.text("#scores"))
        self.assertIn("the 25 longest wrongly charged waits of 640", browser.text("#wrong"))
        self.assertIn("relation read", browser.text("#io-section"))

        browser.click("#wrong button")
        y = browser.place(browser.rows("#wrong tbody")[0][1], "lanes") + 16
        self.assertIn(WRONG, browser.pixel_row(y))
        self.assertIn(f"reference: {HOSTILE} (wrong)", browser.tooltip_at(600, y + 4))
        browser.value("document.getElementById('tracks').scrollTo(0, 0)")
        browser.press(Keys.DOWN, Keys.DOWN, Keys.UP)
        self.assertEqual(browser.place("pid 2", "waits"), browser.value("BAND.waits") + 1)


class RecordedIncident(PageTest):
    """Backend 2 waits 20 ms for a row of backend 1, which then waits for ever for a table of 3."""

    @classmethod
    def setUpClass(cls) -> None:
        ms = 1_000_000
        notes = [
            f"recording at_ns={ms} unix_us=1740830400000000 server=18.6",
            *(f"backend pid={pid} at_ns={ms} type=client+backend user=alice database=shop "
              f"application={name}" for pid, name in enumerate(["batch", "<b>till", "migrate"], 1)),
            "relation database=5 relation=9 name=public.stock",
            f"statement pid=1 since_ns={2 * ms} at_ns={30 * ms} sql=UPDATE+stock+SET+n+=+0",
            f"statement pid=2 since_ns={9 * ms} at_ns={31 * ms} sql=SELECT+'<img+src=x>'",
            f"lock pid=2 at_ns={10 * ms} mode=ShareLock database=5 relation=9 blocker=1 holds=1",
            f"open pid=3 since_ns={35 * ms} at_ns={91 * ms} sql=ALTER+TABLE+stock",
            f"open pid=1 since_ns={39 * ms} at_ns={90 * ms} sql=LOCK+stock",
            f"statement pid=3 since_ns={35 * ms} at_ns={90 * ms} sql=ALTER+TABLE+stock",
            f"lock pid=1 at_ns={40 * ms} mode=ShareLock database=5 relation=9 blocker=3 holds=1"]
        rows = [(1, 0, 1, "Query,Idle,0"), (1, 1, 2, "Query,ExecStart,0"),
                (1, 2, 30, "Query,TxnCommit,0"), (1, 3, 39, "Query,ExecStart,0"),
                (1, "", 90, "Lock,relation,50000"),
                (2, 0, 1, "Query,Idle,0"), (2, 1, 9, "Query,ExecStart,0"),
                (2, 2, 30, "Lock,transactionid,20000"), (2, 3, 31, "Query,TxnCommit,0"),
                (3, 0, 35, "Query,ExecStart,0")]
        text = HEADER.replace("depth", "depth,scope,link")
        text += "".join(f"#@ {note}\n" for note in notes)
        for pid, seq, end, event in rows:
            scope = "idle" if "Idle" in event else "execute"
            text += f"{pid},{seq},{end * ms},{event},0,0,{scope},\n"
        cls.path, _ = page("incident", "explain", "-", given=text)

    def setUp(self) -> None:
        browser.open(self.path)

    def test_a_waiter_has_its_sql_its_time_of_day_and_a_link_to_its_blocker(self) -> None:
        names = [row[2] for row in browser.rows("#slowest tbody")]
        browser.click("#slowest button", ["till" in name for name in names].index(True))
        self.assertEqual(browser.text("#selection h3"), "A request of 22 ms in pid 2 (<b>till, "
                         "alice@shop), at 2025-03-01 12:00:00.008 UTC")
        self.assertEqual(browser.text("#selection .sql"),
                         "SELECT '<img src=x>' UPDATE stock SET n = 0")
        y = browser.place("pid 2 (<b>till, alice@shop)", "waits")
        self.assertIn("at 2025-03-01 12:00:00.009 UTC on public.stock, held by pid 1 (batch",
                      browser.tooltip_at(600, y + 4))
        browser.click("#selection button")
        self.assertIn("20 ms in pid 1 (batch, alice@shop)", browser.text("#selection h3"))

    def test_a_request_that_never_ended_is_listed_and_drawn(self) -> None:
        self.assertIn("Still stuck: 2 requests, for up to 56 ms so far.", browser.text("#finding"))
        self.assertIn("cut short", browser.text("#extent"))
        self.assertRegex(browser.text("#stuck"),
                         "LOCK stock 51 ms Lock:relation .* held by pid 3 .* ALTER TABLE stock")
        self.assertRegex(browser.text("#blockers"), "migrate.* ALTER TABLE stock 1 50 ms .*batch")
        browser.click("#stuck button")
        self.assertEqual(browser.rows("#selection")[-1][1], "(uncovered)")
        browser.click("#stuck button", 1)
        y = browser.place("pid 1 (batch, alice@shop)", "waits")
        self.assertIn("Lock:relation, 50 ms so far", browser.tooltip_at(700, y + 4))

    def test_a_narrow_window(self) -> None:
        self.assert_fits_narrow_window(self.path)


class SimulatedCheckout(PageTest):
    """The README's command, for a shorter time."""

    @classmethod
    def setUpClass(cls) -> None:
        text = (ROOT / "corpus/incidents/checkout.scn").read_text()
        text = re.sub(r"(?m)^run-for .*", "run-for 2s\nslow-over 2ms", text)
        cls.text = text
        cls.path, cls.printed = page("workload", "run", "-", given=text)
        cls.found = json.loads(waitlab("run", "-", "--format", "json", "--variant", "baseline",
                                       given=text))["variants"][0]

    def setUp(self) -> None:
        browser.open(self.path)

    def test_the_sampled_profile_is_beside_the_exact_one(self) -> None:
        rows = {row[0]: row[1:4] for row in browser.rows("#sampler tbody")}
        sampler, trace = self.found["sampler"], self.found["trace"]
        self.assertEqual(len(sampler["profile"].keys() - rows.keys() - {"CPU"}), 0)
        for wait in trace["profile"]:
            if wait["wait"] == "Client:ClientRead":
                continue
            shares = [sampler["profile"].get(wait["wait"], 0) / sampler["samples"]]
            for key, requests in [("total_ns", "all"), ("slow_ns", "slow")]:
                time = trace["time"][requests]
                shares.append(wait[key] / (time["latency_ns"] - time["client_ns"]))
            self.assertEqual(rows[wait["wait"]], [f"{share:.1%}" for share in shares])
        self.assertRegex(browser.text("#sampler-finding"),
                         r"ranks (IO:WalSync|LWLock:WALWrite) first.* in Lock:transactionid, which")

    def test_the_variants_are_side_by_side_as_in_the_terminal(self) -> None:
        rows = [" ".join(row).split() for row in browser.rows("#variants")]
        self.assertEqual(len(rows[0]), 6)
        self.assertEqual(rows, [line.split() for line in self.printed.split("\n\n")[0].split("\n")])

    def test_the_two_counts_of_slow_requests_are_explained(self) -> None:
        by_clients, by_trace = self.found["clients"]["slow"], self.found["trace"]["slow"]
        self.assertGreater(by_clients, by_trace)
        self.assertTrue(browser.text("#finding").startswith(f"{by_trace:,} of"))
        self.assertIn(f"The clients saw {by_clients:,} of", browser.text("#two-counts"))
        for text in [browser.text("#two-counts"), self.printed]:
            self.assertIn("it includes queueing and the network", text)

    def test_says_whose_requests_it_counts(self) -> None:
        for text in [browser.text("#whose-requests"), self.printed]:
            self.assertIn("Only the requests of the first client, shop, are counted.", text)

    def test_lost_records_are_named_as_the_cause_of_two_counts(self) -> None:
        self.assertNotIn("lost", browser.text("#two-counts"))
        path, printed = page("lossy-workload", "run", "-", "--variant", "baseline",
                             given=self.text.replace("ring 1024", "ring 16"))
        browser.open(path)
        self.assertRegex(browser.text("#two-counts"), "take over 2 ms. The rings lost records")
        self.assertIn("The rings lost records", printed)

    def test_the_lock_holders_row_says_what_it_runs(self) -> None:
        browser.click("#slowest button")
        browser.press(*[Keys.DOWN] * 17)
        y = browser.place("job", "waits")
        self.assertEqual(browser.pixel_row(y)[600], browser.legend()["uncovered: no wait"])
        self.assertRegex(browser.tooltip_at(600, y + 4), "^Uncovered, .* after ExecStart recount$")

    def test_wrong_charges_cover_the_whole_run(self) -> None:
        self.assertRegex(browser.text("#judged"), r"^All [\d,]+ waits of the trace were checked")

    def test_a_narrow_window(self) -> None:
        self.assert_fits_narrow_window(self.path)


class Failure(PageTest):
    """The example recorder, with a fault planted in it."""

    @staticmethod
    def subject(name: str, line: str, replacement: str) -> list[object]:
        text = (ROOT / "examples/subject/tiny_recorder.c").read_text()
        assert text.count(line) == 1
        source = scratch / f"{name}.c"
        source.write_text(text.replace(line, replacement))
        subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "hooks/include", source,
                        "-o", scratch / f"{name}.so"], check=True)
        return ["--subject", scratch / f"{name}.so"]

    @staticmethod
    def explore(name: str, subject: list[object]) -> tuple[Path, Any]:
        path, printed = page(name, "explore", *subject, "--focus", "ring", "--jobs", 1, "--format",
                             "json", "--out", scratch / name, status=1)
        return path, json.loads(printed)["failures"][0]

    @classmethod
    def setUpClass(cls) -> None:
        cls.unfenced = cls.subject("unfenced", "waitlab_fence(WAITLAB_RELEASE);", "")
        cls.path, cls.failure = cls.explore("unfenced", cls.unfenced)

    def test_each_process_has_a_lane_and_each_step_its_source_line(self) -> None:
        path, printed = page("again", "run", self.failure["file"], *self.unfenced, status=1)
        source = (scratch / "unfenced.c").read_text().split("\n")
        steps = re.findall(r"(?m)^(\S+) +(\d+) +(.*?) +(\S+unfenced.c):(\d+)$", printed)
        self.assertGreater(len({who for who, *_ in steps}), 1)
        for each in [self.path, path]:
            browser.open(each)
            self.assertIn(f"FAILED {self.failure['invariant']}", browser.text("#failures"))
            self.assertIn("schedule", browser.text("#scenario"))
            lanes, *rows = browser.rows("#steps")
            drawn = [(lanes[at], cell) for row in rows for at, cell in enumerate(row)
                     if "unfenced.c" in cell]
            self.assertEqual(len(drawn), len(steps))
            for (lane, cell), (who, number, what, file, line) in zip(drawn, steps):
                self.assertEqual(lane, who)
                self.assertTrue(cell.startswith(f"{number} {what}"), cell)
                self.assertTrue(cell.endswith(f"{file}:{line} {source[int(line) - 1].strip()}"))

    @staticmethod
    def arrow_ends() -> Any:
        """The text of the steps at which each arrow is drawn to begin and to end."""
        return browser.value("""[...document.querySelectorAll('#steps .arrow')].map((arrow) => {
            const frame = arrow.ownerSVGElement.getBoundingClientRect();
            return [0, arrow.getTotalLength()].map((along) => {
              const point = arrow.getPointAtLength(along);
              const [x, y] = [frame.left + point.x, frame.top + point.y];
              return [...document.querySelectorAll('#steps td')].find((cell) => {
                const box = cell.getBoundingClientRect();
                return box.left <= x && x < box.right && box.top <= y && y < box.bottom;
              }).innerText;
            });
          })""")

    def test_an_arrow_leads_from_each_stale_load_to_the_store_of_its_value(self) -> None:
        browser.open(self.path)
        ends = self.arrow_ends()
        self.assertEqual(len(ends), browser.text("#steps").count("STALE"))
        self.assertGreater(len(ends), 0)
        for index, (load, store) in enumerate(ends):
            value = re.match(r"\d+ load \w+ \S+ = (\d+), STALE", load)[1]
            stores_it = rf"^\d+ store \w+ \S+ = {value}\b"
            self.assertRegex(store, stores_it + "|^Memory as" * (value == "0"))
            browser.click("#next-stale")
            self.assertEqual(browser.text("#steps .chosen"), " ".join(load.split()))
            browser.click("#steps button", index)
            self.assertEqual(browser.text("#steps .chosen"), " ".join(store.split()))

    @unittest.skipUnless(platform.machine() == "x86_64" and shutil.which("pg_config"), "no server")
    def test_an_extension_in_a_real_server_has_the_same_page(self) -> None:
        folder = shutil.copytree(ROOT / "examples/extension", scratch / "extension")
        source = (folder / "ring.c").read_text()
        (folder / "ring.c").write_text(re.sub(".*no field is newer.*", "", source))
        browser.open(page("extension", "explore", "--extension", folder, "--seeds", "1..2000",
                          "--jobs", 1, "--out", scratch / "extension-failures", status=1)[0])
        self.assertIn("FAILED trace-rows-true", browser.text("#failures"))
        self.assertLessEqual({"client0", "client1"}, set(browser.rows("#steps")[0]))
        ends = self.arrow_ends()
        self.assertEqual(len(ends), browser.text("#steps").count("STALE"))
        self.assertGreater(len(ends), 0)
        for load, store in ends:
            value, code, line = re.match(
                r"(?s)\d+ load \w+ (\d+), STALE: newest is \d+: (.*?), in .*ring.c:(\d+)", load
            ).groups()
            self.assertIn(code, source.split("\n")[int(line) - 1])
            self.assertRegex(store, rf"^\d+ store \w+ {value}:|^Memory as")

    def test_a_violated_proof_has_the_same_page(self) -> None:
        scenario = scratch / "lap.scn"
        text = (ROOT / "corpus/proofs/ring.scn").read_text()
        scenario.write_text(text.replace("ring 4", "ring 1").replace("times 6", "times 2"))
        browser.open(page("proof", "prove", scenario, *self.unfenced, "--out", scratch / "proof",
                          status=1)[0])
        self.assertIn("FAILED record", browser.text("#failures"))
        self.assertLessEqual({"writer", "reader"}, set(browser.rows("#steps")[0]))
        self.assertIn("unfenced.c:", browser.text("#steps"))
        arrow_count = browser.value("document.querySelectorAll('#steps .arrow').length")
        self.assertEqual(arrow_count, browser.text("#steps").count("STALE"))
        self.assertGreater(arrow_count, 0)

    def test_a_schedule_that_was_searched_for_again_is_the_one_on_the_page(self) -> None:
        saved = Path(self.failure["file"]).read_text()
        outdated = saved[:saved.index("schedule\n")]
        browser.open(page("outdated", "run", "-", *self.unfenced, given=outdated, status=1)[0])
        self.assertIn("Its scenario was searched again", browser.text("#notice"))
        self.assertRegex(browser.text("#scenario"), "schedule .*(stale|preempt)")

    def test_a_failure_that_needs_no_schedule_has_its_steps_too(self) -> None:
        subject = self.subject("backwards", "end_ns - self->start_ns : 0", "1 : 0")
        browser.open(page("plain", "run", "corpus/search/ring.scn", *subject, status=1)[0])
        self.assertIn("backwards.c:", browser.text("#steps"))
        self.assertIn("No load was stale.", browser.text("#steps-note"))

    def test_a_run_without_waits_has_no_verdict_on_their_charges(self) -> None:
        browser.open(page("waitless", "run", "-", given="process p\n")[0])
        self.assertEqual(browser.text("#rules-section"), "")

    def test_a_crash_has_a_page_with_its_scenario(self) -> None:
        subject = self.subject("crash", "waitlab_fence(WAITLAB_RELEASE);", "__builtin_trap();")
        for path in [page("crash", "run", "corpus/search/ring.scn", *subject, status=1)[0],
                     page("crashes", "explore", *subject, "--no-shrink", status=1)[0]]:
            browser.open(path)
            self.assertIn("FAILED no-crash", browser.text("#failures"))
            self.assertRegex(browser.text("#scenario"), "process|client")

    def test_a_narrow_window(self) -> None:
        self.assert_fits_narrow_window(self.path)


if __name__ == "__main__":
    unittest.main()
