import pytest

from leftbehind.cameras.addresses import CameraError, checked_url, login_of, shown


@pytest.mark.parametrize(
    ("typed", "login", "visible"),
    [
        (" RTSP://admin:hunter2@10.0.0.9:554/live\n", ("admin", "hunter2"), "rtsp://10.0.0.9:554"),
        ("rtsp://admin:hun@ter:2@cam/live", ("admin", "hun@ter:2"), "rtsp://cam"),
        ("http://admin:hun%2Fter2%23@[::1]:81/a.jpg", ("admin", "hun/ter2#"), "http://[::1]:81"),
        ("http://admin:100%hunter@cam/a.jpg", ("admin", "100%hunter"), "http://cam"),
        ("https://cam/snap.cgi?user=admin&password=hunter2", ("", ""), "https://cam"),
        ("rtsp://cam/user=admin_password=hunter2_channel=1", ("", ""), "rtsp://cam"),
    ],
)
def test_an_address_is_read_as_it_was_meant_and_shown_without_secrets(typed, login, visible):
    url = checked_url(typed)

    assert (login_of(url), shown(url)) == (login, visible)
    assert checked_url(url) == url


@pytest.mark.parametrize(
    "typed",
    [
        "rtsp://admin:hunter/2@cam/live",
        "rtsp://admin:12#hunter@cam/live",
        "rtsp://admin:12?hunter@cam/live",
        "rtsp://admin:[hunter@cam/live",
        "rtsp://admin:hunter2",
        "rtsp://",
        "admin:hunter2@cam/live",
        "file:///hunter.mp4",
        "concat:hunter|rtsp://cam",
        "rtsp://cam/hunter\r\nHost: other",
        "rtsp://cam/" + "hunter" * 400,
    ],
)
def test_any_other_is_refused_without_being_quoted(typed):
    with pytest.raises(CameraError, match="a camera's url") as caught:
        checked_url(typed)

    assert "hunter" not in str(caught.value)
