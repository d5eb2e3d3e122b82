from envfile import parse


def test_a_line_is_a_setting():
    assert parse("PASSWORD=c2VjcmV0") == {"PASSWORD": "c2VjcmV0"}


def test_the_last_value_wins():
    assert parse("PORT=80\nPORT=8080") == {"PORT": "8080"}


def test_comments_and_blank_lines_are_skipped():
    assert parse("# PORT=80\n\nHOST=db") == {"HOST": "db"}
