from corpora import run_process
from systems import limiting


def test_a_full_temporary_folder_is_named(corpus):
    run_process("train -train corpus.txt -save-vocab vocab")
    done = run_process("train -train corpus.txt", preexec_fn=limiting("FSIZE", 50_000))
    assert done.returncode == 1 and b"Set TMPDIR" in done.stderr


def test_a_missing_temporary_folder_is_named(corpus):
    done = run_process("train -train corpus.txt -save-vocab vocab", {"TMPDIR": "absent"})
    assert done.returncode == 0 and done.stderr.count(b"TMPDIR is absent") == 1
