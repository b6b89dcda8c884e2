import resource

from corpora import run_process


def test_a_full_temporary_folder_is_named(corpus):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    run_process("train -train corpus.txt -save-vocab /dev/null")
    done = run_process("train -train corpus.txt", preexec_fn=limit_file_size)
    assert done.returncode == 1 and b"Set TMPDIR" in done.stderr


def test_a_missing_temporary_folder_is_named(corpus):
    done = run_process("train -train corpus.txt -save-vocab vocab", {"TMPDIR": "absent"})
    assert done.returncode == 0 and done.stderr.count(b"TMPDIR is absent") == 1
