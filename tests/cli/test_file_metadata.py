"""The permissions and attributes of a file that -o creates or replaces."""

import ctypes
import errno
import os
import struct

import pytest

INPUT, JOINED = "k,x\n1,a\n", "k,x,x_right\n1,a,a\n"
JOIN = "join a.csv a.csv --on k -o out.csv"
ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change an owner")


def encode_acl(named_group_permissions):
    """Returns user::rw-, group::---, group:4321:<permissions>, mask::r--, other::---."""
    entries = [(1, 6, -1), (4, 0, -1), (8, named_group_permissions, 4321), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            pytest.skip(f"the file system does not support {name}")
        raise


def get_metadata(path):
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, attributes


def assert_replacement_keeps_metadata(tenon, output):
    expected = get_metadata(output)
    tenon.run(JOIN)
    assert (output.read_text(), get_metadata(output)) == (JOINED, expected)


@pytest.fixture
def output(tenon):
    tenon.write(a=INPUT, out="old\n")
    return tenon.directory / "out.csv"


@pytest.mark.parametrize(
    ("name", "value"), [(ACCESS_ACL, encode_acl(4)), ("user.origin", b"x"), ("user.empty", b"")]
)
def test_replacement_keeps_extended_attribute(tenon, output, name, value):
    set_attribute(output, name, value)
    assert_replacement_keeps_metadata(tenon, output)


@pytest.mark.parametrize("has_own_acl", [False, True])
def test_replacement_does_not_inherit_default_acl(tenon, output, has_own_acl):
    output.chmod(0o640)
    if has_own_acl:
        set_attribute(output, ACCESS_ACL, encode_acl(0))
    set_attribute(tenon.directory, DEFAULT_ACL, encode_acl(4))
    assert_replacement_keeps_metadata(tenon, output)


def test_new_file_inherits_default_acl_instead_of_umask(tenon, output):
    output.unlink()
    set_attribute(tenon.directory, DEFAULT_ACL, encode_acl(4))
    tenon.run(JOIN, umask=0)
    assert os.getxattr(output, ACCESS_ACL) == encode_acl(4)


@requires_root
def test_replacement_keeps_owner_and_group(tenon, output):
    os.chown(output, 1234, 4321)
    assert_replacement_keeps_metadata(tenon, output)


@requires_root
def test_owner_that_cannot_be_kept_is_an_error(tenon, output):
    def drop_chown_capability():
        pr_capbset_drop, cap_chown = 24, 0
        assert ctypes.CDLL(None).prctl(pr_capbset_drop, ctypes.c_ulong(cap_chown)) == 0

    os.chown(output, 1234, 4321)
    assert "preserve its owner and group" in tenon.run_expecting_error(
        JOIN, preexec_fn=drop_chown_capability
    )
    assert (tenon.list_files(), output.read_text()) == (["a.csv", "out.csv"], "old\n")


def test_hard_linked_file_is_not_replaced(tenon, output):
    (tenon.directory / "link.csv").hardlink_to(output)
    assert "2 hard links" in tenon.run_expecting_error(JOIN)
    assert (tenon.list_files(), output.read_text()) == (["a.csv", "link.csv", "out.csv"], "old\n")
