"""The HTML report, in headless Chromium."""

import re
import runpy
import subprocess
import sys

import pytest

from tests.html.reports import (
    DOUBTS,
    MIB,
    cycle,
    device,
    failure,
    finding,
    holder,
    kept,
    leftover,
    peak,
    place,
    process,
    repeated,
    report,
    resident,
    timeline,
)
from tests.support import ROOT, checked, compile_c

SIZE_LIMIT = 5_000_000


def style(locator, name, pseudo=None):
    return locator.evaluate("(element, [name, pseudo]) => getComputedStyle(element, pseudo)[name]", [name, pseudo])


def explained(**members):
    return process(peaks=[peak(earlier=[leftover()])], resident=resident(), **members)


def test_a_real_run_shows_its_leak(trace, open_page, tmp_path):
    checked(trace.record([sys.executable, ROOT / "examples/train.py"]))
    checked(trace.tool("report", "--format", "html", "-o", tmp_path / "report.html"))
    page = open_page(tmp_path / "report.html")

    assert page.inner_text("h1") == "1 leak found"
    assert "validation_losses.append(loss)" in page.inner_text("#leaks-1 .fix")
    assert "validation_losses" in page.inner_text("#leaks-1 .path")
    assert page.locator("#leaks-1 .hop.saved").count() > 0
    assert page.locator(".chart .band").first.bounding_box()["height"] > 20
    assert page.locator(".chart .snapshot").count() > 0
    assert page.locator(".chart .level.resident, .chart .level.peak").count() == 2
    assert "parameters" in page.inner_text(".peak .owners")
    assert "libraries and mapped files" in page.inner_text(".resident .owners")
    assert "train.py:14 forward" in page.inner_text(".growth .boxes")


def test_sizes_are_written_as_in_the_text(show, tmp_path):
    amounts = [0, 999, 1000, 1023, 1280, 10188, 10189, 10752, 11776, 1023487, 1023488, 5 << 30, -3 << 20, 7 << 40]
    source = '#include "analyzer/base/size.c"\n'
    source += 'int main(void) { for (double n; scanf("%lf", &n) > 0;) puts(size_text(n).text); }'
    program = compile_c(source, tmp_path, f"-I{ROOT}", "-lm")
    in_text = subprocess.check_output(program, input=" ".join(map(str, amounts)), text=True).splitlines()
    assert show(report()).evaluate("amounts => amounts.map(size)", amounts) == in_text
    in_python = runpy.run_path(ROOT / "python/leaktrace/_words.py")["size"]
    assert [in_python(amount) for amount in amounts] == in_text


def test_a_finding_is_drawn_as_its_path_with_source_lines(show):
    card = show(report()).locator("#leaks-1")

    assert card.locator("h3").inner_text() == "160 MiB on cpu held only by saved tensors"
    assert card.locator(".rate").inner_text() == "+4.0 MiB a step over 40 steps"
    assert card.locator(".object").all_inner_texts() == [hop["object"] for hop in finding()["path"]]
    assert card.locator(".cut").count() == 1
    assert card.locator(".hop:has(.cut) .object").inner_text() == "Tensor [] float32"
    assert card.locator(".fix .source").inner_text().split("\n") == ["train.py:90 in main", "history.append(loss)"]
    what, source = (card.locator(f".hop.saved {part}") for part in (".object", ".source code"))
    assert source.inner_text() == "x = self.relu(x)"
    assert abs(source.bounding_box()["y"] - what.bounding_box()["y"]) < 8


def test_a_librarys_line_comes_with_its_caller_and_the_whole_stack(show):
    caller = place(90, "meter.update(loss)")
    inner = {**place(7, "self.history.append(x)", "/env/acme/meters.py", "update"), "package": "acme 1.2.0"}
    culprit = {**inner, "called_from": caller, "evidence": "it adds to that name"}
    page = show(report(leaks=[finding(culprit=culprit, stack=[inner, caller], frees_bytes=MIB, snapshot_bytes=MIB)]))

    for words in ("self.history.append(x)", "In acme 1.2.0, called from", "meter.update(loss)", "would free all of it"):
        assert words in page.inner_text("#leaks-1 .fix")
    page.click("#leaks-1 .stack summary")
    assert page.locator("#leaks-1 .stack tbody tr").count() == 2


def test_kinds_of_reference_differ_without_colour_and_cycles_close(show):
    page = show(report())

    edges = [page.locator(f".hop.{kind} .edge").first for kind in ("plain", "saved", "hook")]
    assert len({style(edge, "borderLeftStyle", "::before") for edge in edges}) == 3
    assert page.locator("#leaks-1 .cycle").count() == 0
    assert "a cycle" in page.inner_text("#leaks-2 .cycle .hop:last-child")
    assert "gc.collect() will never free" in page.inner_text("#leaks-2")


def test_what_is_not_known_is_said(show):
    unknown = finding(path=[], sites=[], culprit=None, held_by="unknown", reach="unknown", only_saved_or_hook=None)
    text = show(report(leaks=[unknown])).inner_text("#leaks-1")

    assert "No snapshot shows it" in text
    assert "does not show which line" in text
    assert "The line to change" not in text
    assert "Alive only through" not in text


def test_the_chart_shows_each_leaks_share_and_the_snapshots(show):
    page = show(report())

    first, second = (band.evaluate("band => band.getBBox().height") for band in page.locator(".band").all())
    assert first / second == pytest.approx(199 / 40, rel=0.01)  # 101 to 300 MiB, and 100 to 140 MiB
    assert page.locator(".snapshot title").all_text_contents() == [
        "snapshot during the loop",
        'snapshot "after validation"',
    ]
    assert page.inner_text(".readout") == "Step 40, 7 s: 300 MiB live · Leak 1 160 MiB · Leak 2 40 MiB"


def test_a_leak_in_another_loop_is_drawn_when_it_happened(show):
    every_tenth_step = [[step // 10, seconds, live] for step, seconds, live in timeline(0, 4 * MIB)[9::10]]
    page = show(report(leaks=[finding(steps=4, timeline=every_tenth_step)]))

    assert page.inner_text(".readout") == "Step 40, 7 s: 300 MiB live · Leak 1 160 MiB"


def test_a_small_leak_beside_a_large_model_is_visible(show):
    large = process(devices=[device(timeline=timeline(8000 * MIB, 4 * MIB))])
    page = show(report(processes=[large], leaks=[finding()]))

    assert page.locator(".band").bounding_box()["height"] > 100
    page.get_by_label("Axis from zero").check()
    assert page.locator(".band").bounding_box()["height"] < 10


def test_each_device_has_a_chart_and_a_program_without_steps_goes_by_time(show):
    by_time = [[0, seconds, seconds * MIB] for seconds in range(20)]
    devices = [device(timeline=by_time), device(device="cuda:0", timeline=by_time, reserved_bytes=512 * MIB)]
    leak = finding(device="cuda:0", bytes_per_step=0, bytes_per_second=MIB, steps=0, timeline=by_time)
    page = show(report(processes=[process(steps=0, step_source="none", devices=devices)], leaks=[leak]))

    host, gpu = page.locator(".device").all()
    assert (host.locator(".band").count(), gpu.locator(".band").count()) == (0, 1)
    assert "seconds" in gpu.locator("svg").text_content()
    assert "512 MiB" in gpu.locator(".facts").inner_text()
    assert page.inner_text(".rate") == "+60 MiB a minute"


def test_the_chart_has_resident_memory_the_peak_and_a_limit_that_is_near(show):
    page = show(report(processes=[explained()]))

    limit, top, line = (page.locator(f".level.{kind}").bounding_box()["y"] for kind in ("limit", "resident", "peak"))
    assert (top - limit) / (line - limit) == pytest.approx((800 - 500) / (800 - 250), rel=0.03)
    assert page.inner_text(".chart .readout").startswith("Step 40, 7 s: 300 MiB live · 500 MiB resident")

    page = show(report(processes=[process(resident=resident(limit_bytes=64 << 30))]))
    assert page.locator(".level.limit").count() == 0 and "limit 64 GiB" in page.inner_text(".chart .legend")


def with_step(**members):
    def band(role, holder, sizes, dead=()):
        return {
            "role": role,
            "holder": holder,
            "bytes": [n * MIB for n in sizes],
            "dead_bytes": [n * MIB for n in dead],
        }

    moments = [
        {"phase": phase, "operator": "aten::mm", "file": "train.py", "line": 41}
        for phase in ("forward", "forward", "backward", "optimizer")
    ]
    bands = [band("parameters", "model", [100] * 4), band("activations", "output", [50, 150, 50, 50], [50, 50, 0, 0])]
    saving = {"kind": "unused", "holder": "output", "file": "/project/train.py", "line": 87, "function": "main"}
    saving |= {"advice": "Use `del output`.", "keeps_results": True, "bytes": 50 * MIB}
    return process(peaks=[peak(savings=[saving], timeline={"moments": moments, "peak": 1, "bands": bands})], **members)


def test_without_a_leak_the_page_opens_with_the_peak_and_its_savings(show):
    page = show(report(processes=[with_step(verdict="steady")], leaks=[]))
    assert page.locator("section").first.get_attribute("id") == "peak"
    assert page.inner_text("#peak .savings tbody").split() == [
        *("1.", "50", "MiB", "Use", "del", "output.", "train.py:87", "in", "main", "same", "results")
    ]
    assert page.locator(".part.peak").count() == 1

    page = show(report(processes=[with_step()], leaks=[finding()]))
    assert page.locator("section").first.get_attribute("id") == "leaks"
    assert page.locator("#memory .savings, #memory .step").count() == 2


def test_a_step_is_stacked_by_role_or_holder_with_its_phases_and_its_dead_part(show):
    page = show(report(processes=[with_step()]))
    assert page.locator(".step .phase text").all_text_contents() == ["forward", "backward", "optimizer"]
    assert page.inner_text(".step .readout").startswith("250 MiB live · 50 MiB of it dead · forward")
    layer, summit = (page.locator(f".step {part}").last.bounding_box() for part in (".layer", ".summit"))
    assert layer["y"] == pytest.approx(summit["y"] + summit["height"], abs=1)
    assert page.locator(".step .dead").count() == 1

    page.get_by_label("By holder").check()
    page.locator(".step svg").press("End")
    assert page.locator(".step .legend li").first.inner_text() == "output (activations) 50 MiB"


def test_the_peak_and_resident_memory_are_explained(show):
    page = show(report(processes=[explained()]))

    assert page.inner_text(".part.peak > h4").startswith("Peak on cpu: 250 MiB")
    assert "30 MiB is the result of an earlier call of the model at train.py:87" in page.inner_text(".peak .notice")
    assert page.inner_text(".resident .notice") == "200 MiB is free in malloc's heap. Call malloc_trim(0)."
    modules = page.get_by_role("tree", name="By the module")
    whole, block = (modules.locator(".box", has_text=name) for name in ("Net", "blocks.1"))
    assert block.bounding_box()["width"] / whole.bounding_box()["width"] == pytest.approx(100 / 150, rel=0.01)
    assert block.get_attribute("aria-level") == "4"
    assert "checkpointing it would save about 80 MiB" in block.get_attribute("aria-label")


def test_a_flame_graph_is_searched_and_zoomed(show):
    flame = show(report(processes=[explained()])).locator(".flame", has_text="By stack")
    attend, full = flame.locator(".box", has_text="attend"), flame.locator(".boxes").bounding_box()["width"]
    assert attend.bounding_box()["width"] == pytest.approx(full / 5, rel=0.01)

    flame.locator("input").fill("LAYERS.py")
    assert flame.locator(".match").count() == 2
    assert flame.locator(".found").inner_text() == "50 MiB, 20.0%"  # one lies within the other

    attend.click()
    assert attend.bounding_box()["width"] == pytest.approx(full)
    assert "<import>" not in flame.inner_text()
    flame.get_by_role("button", name="Zoom out").click()
    assert "<import>" in flame.inner_text()


def test_a_flame_graph_works_by_keyboard(show):
    page = show(report(processes=[explained()]))
    flame = page.locator(".flame", has_text="By stack")
    flame.locator("input").focus()

    for key in ["Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    assert flame.locator(".readout").inner_text().startswith("layers.py:7 attend · 50 MiB, 20.0%")
    assert flame.locator(".box").count() == 4
    page.keyboard.press("Escape")
    assert flame.locator(".box").count() == 6 and flame.locator(".box[tabindex='0']").count() == 1

    page.keyboard.press("Shift+Tab")
    page.keyboard.type("import\n")
    assert flame.locator(".box").count() == 2


def test_out_of_memory_comes_first_with_its_roles(show):
    page = show(report(processes=[process(out_of_memory=failure(2048 * MIB))], leaks=[]))

    first = page.locator("section").first
    assert page.inner_text("h1") == "Out of memory"
    assert first.locator("h3").inner_text() == "A request for 2.0 GiB on cpu failed"
    assert "y = f(x)" in first.inner_text()
    assert first.locator("td.owner").all_inner_texts() == ["leaks", "imports and start-up", "parameters"]
    assert first.locator("tbody tr").first.locator(".amount").all_inner_texts() == ["150 MiB", "60.0%"]


def test_out_of_memory_points_at_a_leak_on_that_device(show):
    for leaks_on, said in (("cpu", True), ("cuda:0", False)):
        page = show(report(processes=[process(out_of_memory=failure())], leaks=[finding(device=leaks_on)]))
        assert ("Fix the leak first" in page.inner_text("#out-of-memory")) == said


@pytest.mark.parametrize(
    ("per_step", "rate"),
    [(0, ""), (2 * MIB, ", +2.0 MiB a step over 40 steps"), (63 * MIB, ", once a step")],
)
def test_a_findings_own_unit_comes_first(show, per_step, rate):
    card = show(report(leaks=[repeated(bytes_per_step=per_step, steps=40)])).locator("#leaks-1")

    assert card.locator("h3").inner_text().startswith("63 MiB each time train.py:41 ran, 3 times, on cpu held")
    assert card.locator(".rate").inner_text() == "189 MiB in all" + rate


def test_what_is_kept_or_slow_is_explained_without_unfolding(show):
    findings = {"kept": [kept(), kept("cache", id="00000002")], "minor": [cycle(bytes_per_step=5120)]}
    page = show(report(processes=[process(verdict="steady")], leaks=[], **findings))

    assert "frame of main() > local history: list, 40 items. It is in a library's cache." in page.inner_text("#kept-2")
    assert "if it is not meant to stay" in page.inner_text("#kept-1 .fix")
    assert "At this rate: 4.8 GiB per million steps." in page.inner_text("#minor-1")


@pytest.mark.parametrize(
    ("members", "doubts", "words"),
    [
        ({"kept": [kept()]}, [], "Memory accumulated (the most:"),
        ({"minor": [finding(bytes_per_step=5000)]}, [], "No leak that fails the gate"),
        ({"minor": [finding(bytes_per_step=90)]}, [], "Memory grows slowly (the fastest: +90 B a step)"),
        ({}, DOUBTS[:1], "No pass for pid 1000 (python3 train.py): it was killed while it grew."),
    ],
)
def test_green_is_only_for_a_run_in_which_nothing_accumulates(show, members, doubts, words):
    page = show(report(processes=[process(verdict="steady", doubts=doubts)], leaks=[], **members))

    assert page.locator("h1.steady").count() == 0
    assert words in page.inner_text("main")


def test_a_process_without_a_verdict_shows_its_largest_holders(show):
    holders = [holder(), holder(path=[], sites=[], held_by="native")]
    page = show(report(processes=[process(verdict="undecided", largest_holders=holders)], leaks=[]))

    names = page.locator(".holders td:first-child").all_inner_texts()
    assert names == ["history in frame of main(): list, 40 items", "held by C or C++ references"]
    assert "160 MiB" in page.inner_text(".holders") and "train.py:41" in page.inner_text(".holders")


def test_one_cause_on_many_ranks_is_one_finding(show):
    ranks = [0, 1, 2, 5]
    leaks = [finding(process=f"p{rank}", device=f"cuda:{rank}") for rank in ranks]
    page = show(report(processes=[process(rank, rank=rank) for rank in range(6)], leaks=leaks))

    assert page.inner_text("h1") == "1 leak found"
    assert "ranks 0-2, 5, 640 MiB in all" in page.inner_text("#leaks-1")
    assert page.inner_text("#leaks-1 .notice") == "Not reported for ranks 3-4."


@pytest.mark.parametrize(
    ("members", "headline"),
    [
        ({"processes": [process(verdict="steady"), process(1, verdict="undecided")]}, "No leak"),
        ({"processes": [process(verdict="grows")]}, "Memory grows"),
        ({"processes": [process(verdict="undecided", devices=[device(timeline=[])])]}, "Cannot tell"),
        ({"processes": [process(verdict="steady", complete=False)]}, "Cannot tell"),
        ({"processes": [process(verdict="steady")], "warnings": ["a file is damaged"]}, "Cannot tell"),
        ({"processes": []}, "Cannot tell"),
    ],
)
def test_the_headline_claims_no_more_than_the_evidence(show, members, headline):
    assert show(report(leaks=[], **members)).inner_text("h1").startswith(headline)


def test_everything_works_by_keyboard(show):
    processes = [process(), process(1, verdict="steady", command=["worker"])]
    page = show(report(processes=processes, pinned=[cycle(id="00000001", bytes_per_step=0, bytes_per_second=0)]))

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#leaks-1 > summary")
    page.keyboard.press("Enter")
    assert not page.is_visible("#leaks-1 .path")

    tab_to(".legend a[href='#pinned-1']")
    page.keyboard.press("Enter")
    assert page.is_visible("#pinned-1 .path")

    tab_to(".chart svg")
    for key in ["End", "PageDown", "ArrowRight", "ArrowRight"]:
        page.keyboard.press(key)
    assert re.fullmatch(r'Step 32, .*snapshot "after validation"', page.inner_text(".readout"))

    tab_to(".chooser input")
    page.keyboard.press("ArrowDown")
    assert "worker" in page.inner_text(".process h3")


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_are_legible_and_the_button_swaps_them(show, scheme):
    page = show(report())
    page.emulate_media(color_scheme=scheme)

    def background():
        return luminance(style(page.locator(".card").first, "backgroundColor"))

    assert (background() < 0.5) == (scheme == "dark")
    for selector in [".object", ".place", ".rate", ".saved .kind", ".hook .kind", ".graph .kind", ".chart a"]:
        darker, lighter = sorted([background(), luminance(style(page.locator(selector).first, "color"))])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, selector
    page.press("#theme", "Enter")
    assert (background() < 0.5) != (scheme == "dark")


def test_a_narrow_window_needs_no_sideways_scrolling(show):
    page = show(report(processes=[explained(command=["python", "x" * 500]), process(1)]))
    page.set_viewport_size({"width": 400, "height": 800})

    assert page.evaluate("document.documentElement.scrollWidth") <= 400


FREE_TEXT = {"file", "function", "source", "name", "object", "advice", "evidence", "dtype", "host", "label"}
FREE_TEXT |= {"model", "type", "holder"}


def with_text(value, text, key=None):
    """The report with `text` wherever the traced program chooses the words."""
    if isinstance(value, dict):
        return {name: with_text(member, text, name) for name, member in value.items()}
    if key in ("command", "warnings"):
        return [text, text]
    if key == "flame":
        return [[depth, size, text, text, line] for depth, size, _, _, line in value]
    if isinstance(value, list):
        return [with_text(item, text) for item in value]
    return text if key in FREE_TEXT else value


def test_names_from_the_traced_program_stay_text(render, open_page):
    name = "</script><!--<script><u id=\"injected\">&amp;' onfocus='x' `<u>é`"
    path = render(with_text(report(processes=[explained(), process(1)]), name + "\x1b[2J\u202e"), check=False)
    page = open_page(path)

    assert "<u " not in path.read_text()
    assert page.locator("u, #injected, [onfocus]").count() == 0
    assert page.locator("script").count() == 2
    assert page.locator(".object").first.inner_text() == name + "\\u001b[2J\\u202e"


def test_thousands_of_processes_fit_and_the_one_that_grows_is_shown(render, open_page):
    long_run = [device(verdict="steady", timeline=timeline(123456789, 0, steps=256))]
    processes = [process(number, verdict="steady", devices=long_run) for number in range(2000)] + [process(2000)]
    path = render(report(processes=processes, leaks=[finding(process="p2000")]), check=False)
    page = open_page(path)

    assert path.stat().st_size < SIZE_LIMIT
    assert "2,001 processes: 1 growing, 2,000 steady" in page.inner_text(".lead")
    assert "pid 3000" in page.inner_text(".process h3")
    assert "most urgent of 2,001 processes" in page.inner_text(".omitted")


def test_many_findings_with_huge_names_fit(render, open_page):
    leaks = [finding(id=f"{number:08x}") for number in range(100)]
    huge = report(processes=[process(live_at_end=process()["live_at_end"] * 400)], leaks=leaks)
    path = render(with_text(huge, "<€" * 400), check=False)
    page = open_page(path)

    assert path.stat().st_size < SIZE_LIMIT
    assert page.inner_text("h1") == "100 leaks found"
    assert "most urgent of 100 findings" in page.inner_text("#leaks .omitted")
    assert page.locator(".object").first.inner_text().endswith("…")
