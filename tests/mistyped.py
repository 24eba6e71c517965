"""URLs with a password, as people get them wrong."""

from hypothesis import strategies as st

HALVES = ("Zq7xK", "wV9jY")
"""A password has both, so that showing either end of it is noticed."""
FORMS = [
    "https//bob:{}@{host}/a",
    "https:/bob:{}@{host}/a",
    "https:bob:{}@{host}/a",
    "htps://bob:{}@{host}/a",
    "//bob:{}@{host}/a",
    "bob:{}@{host}/a",
    "{}@{host}/a",
    "{}@{host}:8443/a",
    "https://bob:{}%40{host}/a",
    "https://{}%40{host}/a",
    "https://bob:{}{host}/a",
    "https://bob;{}@{host}/a",
    "https://bob:{}@{host}",
    "https://bob:{}@https://{host}/a",
    "https://{host}/a#token={}",
    "https://{host}/a?private_token={}",
    "https://{host}/a&token={}",
    "{host}/a?token={}",
    "{host}/a#{}",
    "<https://bob:{}@{host}/a>",
    "git clone https://bob:{}@{host}/a",
    "https://bob:{}@{host}/a",
    "git+https://{}@{host}/a",
    "ssh://bob:{}@{host}/a",
    "file://bob:{}@{host}/a",
    "https://bob:{}@{host}/" + "a" * 5000,
    "https://bob:{}" + "a" * 5000 + "@{host}/a",
]
passwords = st.text("a1:/@#?%+=,;'\"\\ é", max_size=3).map(lambda middle: middle.join(HALVES))


def mistyped(host):
    return st.builds(
        lambda form, word: form.format(word, host=host), st.sampled_from(FORMS), passwords
    )


def shows_a_password(text):
    return any(half.lower() in text.lower() for half in HALVES)
