import subprocess
from contextlib import ExitStack, suppress

import pytest
import yaml

from leftbehind.bench.processes import free_ports
from tests.support.certificates import Certificates
from tests.support.tools import ToolError, run, tool
from tests.support.waiting import until


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory, test_data):
    """A real API server with no nodes, that knows KubeRay's and KEDA's resources."""
    folder = tmp_path_factory.mktemp("kubernetes")
    files, (port, etcd_port, peer_port) = Certificates(folder), free_ports(3)
    etcd, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{peer_port}"
    (folder / "tokens").write_text("token,admin,admin,system:masters\n")
    commands = [
        [
            *(tool("etcd"), "--unsafe-no-fsync", f"--listen-peer-urls={peer}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
        ],
        [
            *(tool("kube-apiserver"), f"--etcd-servers={etcd}", f"--secure-port={port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16"),
            *(f"--tls-cert-file={files.cert}", f"--tls-private-key-file={files.key}"),
            *("--token-auth-file=tokens", "--disable-admission-plugins=ServiceAccount"),
            *("--service-account-issuer=test", f"--service-account-key-file={files.key}"),
            f"--service-account-signing-key-file={files.key}",
        ],
    ]
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(files.ca)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": "token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    (file := folder / "config").write_text(yaml.safe_dump(config))
    file.chmod(0o600)

    def kubectl(*arguments):
        with suppress(ToolError):
            return run("kubectl", *arguments, f"--kubeconfig={file}", f"--cache-dir={folder}")

    with ExitStack() as stack, (folder / "log").open("w") as log:
        for command in commands:
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
        until(lambda: kubectl("get", "--raw=/readyz") or process.poll() is not None)
        assert process.poll() is None, (folder / "log").read_text()
        assert kubectl("apply", "--server-side", f"--filename={test_data}/cluster/crds")
        until(lambda: kubectl("wait", "--for=condition=Established", "crd", "--all"))
        restricted = "pod-security.kubernetes.io/enforce=restricted"
        until(lambda: kubectl("label", "namespace", "default", restricted))
        yield file
