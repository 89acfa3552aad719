"""Output files, signals, progress and usage errors."""

import os
import pty
import resource
import select
import signal
from pathlib import Path

import pytest

A, JOINED = "k,x\n1,a\n", "k,x,x_right\n1,a,a\n"
JOIN = "join a.csv a.csv --on k"


@pytest.fixture(autouse=True)
def write_input(tenon):
    tenon.write(a=A)


def test_output_may_replace_input_and_keeps_mode(tenon):
    (tenon.directory / "a.csv").chmod(0o640)
    assert tenon.run(f"{JOIN} -o a.csv") == ""
    assert (tenon.list_files(), tenon.read("a.csv")) == (["a.csv"], JOINED)
    assert (tenon.directory / "a.csv").stat().st_mode & 0o777 == 0o640


def test_new_file_follows_umask(tenon):
    tenon.run(f"{JOIN} -o out.csv", umask=0o027)
    assert (tenon.directory / "out.csv").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("target", ["a.csv", "new.csv"])
def test_symlink_is_followed(tenon, target):
    link = tenon.directory / "links" / "out.csv"
    link.parent.mkdir()
    link.symlink_to(f"../{target}")
    tenon.run(f"{JOIN} -o links/out.csv")
    assert link.is_symlink()
    assert tenon.read(target) == JOINED


def test_fifo_is_written_directly(tenon):
    os.mkfifo(tenon.directory / "fifo")
    reader = os.open(tenon.directory / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    tenon.run(f"{JOIN} -o fifo")
    assert os.read(reader, 100).decode() == JOINED
    os.close(reader)


def test_standard_output_by_name_is_appended_to(tenon):
    tenon.write(log="before\n")
    with (tenon.directory / "log.csv").open("a") as log:
        tenon.run(f"{JOIN} -o /dev/stdout", stdout=log)
    assert tenon.read("log.csv") == "before\n" + JOINED


def test_failure_keeps_existing_file(tenon):
    tenon.run_expecting_error("join a.csv a.csv --on nothing -o a.csv")
    assert "missing.csv" in tenon.run_expecting_error("union a.csv missing.csv -o new.csv")
    assert "cannot write no/out.csv" in tenon.run_expecting_error(f"{JOIN} -o no/out.csv")
    assert (tenon.list_files(), tenon.read("a.csv")) == (["a.csv"], A)


def test_file_size_limit_keeps_existing_file(tenon):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (14, 14))

    assert "cannot write a.csv: File too large" in tenon.run_expecting_error(
        f"{JOIN} -o a.csv", preexec_fn=limit_file_size
    )
    assert (tenon.list_files(), tenon.read("a.csv")) == (["a.csv"], A)


@pytest.mark.parametrize(
    "command", [JOIN, f"{JOIN} --keep-order", f"{JOIN} --count", "union a.csv a.csv", "--help"]
)
def test_full_standard_output_is_an_error(tenon, command):
    tenon.write(a="k\n" + "12345\n" * 1000)
    with Path("/dev/full").open("w") as full:
        assert "standard output: No space left" in tenon.run_expecting_error(command, stdout=full)


def test_full_device_is_an_error(tenon):
    assert "cannot write /dev/full: No space left" in tenon.run_expecting_error(
        f"{JOIN} -o /dev/full"
    )


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_leaves_no_output_file(tenon, signal_number):
    def restore_interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with tenon.start("join - a.csv --on k -o out.csv", preexec_fn=restore_interrupt) as process:
        # This exceeds the pipe's capacity, so it returns only after the output has been opened.
        process.stdin.write(b"1,a\n" * 500_000)
        process.stdin.flush()
        assert "out.csv" not in tenon.list_files()
        process.send_signal(signal_number)
        assert process.wait() == -signal_number
    assert tenon.list_files() == ["a.csv"]


@pytest.mark.parametrize(
    "command",
    [
        "join b.csv b.csv --on k --threads 64 -o out.csv",
        "join b.csv b.csv --on k --threads 64 --keep-order -o out.csv",
        "union b.csv b.csv --threads 64 -o out.csv",
        "generate --left-rows 10K --right-rows 1K --out .",
    ],
)
def test_thread_creation_failure_uses_fewer_threads(tenon, command):
    def make_stacks_exceed_address_space():
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    if tenon.is_sanitized():
        pytest.skip("sanitizers need an unlimited address space")
    tenon.write(b="k\n" + "".join(f"{key}.5\n" for key in range(10_000)))
    tenon.run(command, preexec_fn=make_stacks_exceed_address_space)
    name = "left.csv" if "generate" in command else "out.csv"
    assert tenon.read(name).count("\n") == (20_001 if "union" in command else 10_001)


@pytest.mark.parametrize("command", [JOIN, "union a.csv a.csv"])
@pytest.mark.parametrize(
    "name", ["out.csv.gz", "out.tsv.ZST", "out.zip", "out.parquet", "out.XLSX", "out.json"]
)
def test_extension_of_another_format_is_rejected(tenon, command, name):
    message = tenon.run_expecting_error(f"{command} -o {name}", status=2)
    assert f"the extension {Path(name).suffix} implies" in message
    assert "ends in .csv" in message
    assert tenon.list_files() == ["a.csv"]


@pytest.mark.parametrize("name", ["out", "out.dat", "out.gz.csv", "data.parquet/out"])
def test_other_output_names_are_accepted(tenon, name):
    (tenon.directory / "data.parquet").mkdir()
    tenon.run(f"{JOIN} -o {name}")
    assert tenon.read(name) == JOINED


def test_progress_shows_on_a_terminal_only(tenon):
    controller, terminal = pty.openpty()
    piped = tenon.start("join - a.csv --on k -o quiet.csv")
    interactive = tenon.start("join - a.csv --on k -o shown.csv", stderr=terminal)
    assert select.select([controller], [], [], 30)[0]
    assert b"reading" in os.read(controller, 1000)
    assert piped.communicate(A.encode()) == (b"", b"")
    interactive.communicate(A.encode())
    received = b""
    while not received.endswith(b"\r\033[K"):  # the line is erased at the end
        assert select.select([controller], [], [], 30)[0]
        received += os.read(controller, 1000)
    assert tenon.read("shown.csv") == JOINED
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize(
    ("input_delimiter", "options", "expected"),
    [
        (";", "-o out.csv", ";"),
        ("\t", "-o out.txt", "\t"),
        ("\t", "-o out.csv", ","),
        (",", "-o out.tsv", "\t"),
        (";", "-o out.TAB", "\t"),
        (",", "-o out.psv", "|"),
        (",", "-o out.csv --output-delimiter pipe", "|"),
    ],
)
def test_output_delimiter_follows_option_extension_or_input(
    tenon, input_delimiter, options, expected
):
    tenon.join(A.replace(",", input_delimiter), A, f"--on k {options}")
    assert tenon.read(options.split()[1]) == JOINED.replace(",", expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Usage"),
        ("jion", 'no command "jion"'),
        ("join a.csv --on k", "two files, not 1"),
        ("join - - --on k", "only one file can be -"),
        (f"{JOIN} --on x", "--on is given twice"),
        (f"{JOIN} --how sideways", "inner, left, right"),
        (f"{JOIN} --strategy fast", "auto, radix"),
        (f"{JOIN} --threads 0", "1 to 1024"),
        (f"{JOIN} --date-order ymd", "dmy or mdy"),
        (f"{JOIN} --select", "--select needs a value"),
        (f"{JOIN} --fast", "no option --fast"),
        (f"{JOIN} --by-name", "not an option of `tenon join`"),
        ("union a.csv", "two files or more"),
        ("union a.csv a.csv --by-name --by-position", "cannot go with"),
    ],
)
def test_invalid_arguments_exit_with_usage_error(tenon, arguments, message):
    assert message in tenon.run_expecting_error(arguments, status=2)


def test_help_and_version_are_printed(tenon):
    for command in ("", "join", "union"):
        assert f"Examples:\n  tenon {command}" in tenon.run(f"{command} --help")
    assert tenon.run("--version").startswith("tenon 0.")
