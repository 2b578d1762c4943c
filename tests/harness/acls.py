"""POSIX ACLs as text, such as "u::rw-,u:5:r--,g::r--,m::r--,o::---", and as attributes."""
import errno
import os
import struct

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
TAGS = {("u", False): 1, ("u", True): 2, ("g", False): 4, ("g", True): 8, ("m", False): 16,
        ("o", False): 32}
NO_ID = 0xffffffff


def encode(text):
    value = struct.pack("<I", 2)
    for kind, who, rights in (entry.split(":") for entry in text.split(",")):
        bits = sum(4 >> place for place, letter in enumerate(rights) if letter != "-")
        value += struct.pack("<HHI", TAGS[kind, bool(who)], bits, int(who or NO_ID))
    return value


def set_acl(path, text, name=ACCESS):
    os.setxattr(path, name, encode(text))


def get_acl(path, name=ACCESS):
    """The attribute's value, or None."""
    try:
        return os.getxattr(path, name, follow_symlinks=isinstance(path, int))
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.EOPNOTSUPP):
            raise
        return None


def rights_of(path):
    """All that decides who may use a file."""
    facts = os.lstat(path)
    return (oct(facts.st_mode), facts.st_uid, facts.st_gid, get_acl(path), get_acl(path, DEFAULT),
            sorted(os.listxattr(path, follow_symlinks=False)))


def rights_beneath(root):
    return {str(path.relative_to(root)): rights_of(path) for path in root.rglob("*")}
