"""A real MQTT broker, on which `fleet` may use the topics under cabs/ and no others."""

import getpass
import queue
import socket
import subprocess
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from leftbehind.bench.processes import free_ports
from tests.support.tools import run, tool
from tests.support.waiting import PATIENCE_SECONDS, until

PASSWORD, QUOTED_PASSWORD = "p@ss/w#rd", "p%40ss%2Fw%23rd"


class Mosquitto:
    def __init__(self, folder):
        (self.port,) = free_ports(1)
        self._config, self._subscribers = folder / "mosquitto.conf", []
        run("mosquitto_passwd", "-b", "-c", folder / "passwords", "fleet", PASSWORD)
        (folder / "acl").write_text("user fleet\ntopic readwrite cabs/#\n")
        self._config.write_text(
            f"listener {self.port} 127.0.0.1\nuser {getpass.getuser()}\npersistence true\n"
            f"persistence_location {folder}\npassword_file {folder}/passwords\n"
            f"acl_file {folder}/acl\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for client in self._subscribers:
            client.disconnect()
            client.loop_stop()
        self.stop()

    def url(self, topic="cabs", password=QUOTED_PASSWORD):
        return f"mqtt://fleet:{password}@127.0.0.1:{self.port}/{topic}"

    def start(self):
        command = [tool("mosquitto"), "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def subscribe(self, topic):
        """A list that grows. The session outlasts the broker's restart."""
        messages, granted = [], queue.Queue()
        client = Client(
            CallbackAPIVersion.VERSION2, "back-end", False, None, MQTTProtocolVersion(4)
        )
        client.username_pw_set("fleet", PASSWORD)
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: granted.put(True)
        client.on_message = lambda _client, _data, message: messages.append(message)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self._subscribers.append(client)
        granted.get(timeout=PATIENCE_SECONDS)
        return messages

    def _listens(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False
