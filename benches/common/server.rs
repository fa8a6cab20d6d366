//! A server under test, as a whole process on free ports.

use std::{
    fs::{self, File},
    net::{SocketAddr, TcpListener},
    path::Path,
    process::{Child, Command},
    time::Duration,
};

use tempfile::TempDir;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep},
};

use super::{client, process::Process};

/// Longer than any trace with a root stays open.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Ports {
    pub grpc: SocketAddr,
    pub http: SocketAddr,
    pub web: SocketAddr,
}

pub struct Server {
    pub ports: Ports,
    command: Command,
    child: Child,
    folder: TempDir,
}

/// The samples of one scrape.
pub struct Scrape(pub String);

impl Server {
    /// The exporter on its defaults, but for `settings` and any that this process's environment holds.
    pub async fn exporter(program: &Path, settings: &[(&str, &str)]) -> Self {
        let server = Self::start(program, |command, ports, folder| {
            command.arg(format!("--otlp.grpc-address={}", ports.grpc));
            command.arg(format!("--otlp.http-address={}", ports.http));
            command.arg(format!("--web.listen-address={}", ports.web));
            command.arg("--storage.path").arg(folder.join("data")).envs(settings.iter().copied());
        })
        .await;
        // Its ports open a moment before it starts, and a turn dated in between would be incomplete.
        client::get(server.ports.web, "/-/ready").await;
        server
    }

    pub async fn start(program: &Path, configure: impl FnOnce(&mut Command, Ports, &Path)) -> Self {
        let free = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [grpc, http, web] = free.map(|listener| listener.local_addr().unwrap());
        let ports = Ports { grpc, http, web };
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let mut command = Command::new(program);
        configure(command.stdout(log.try_clone().unwrap()).stderr(log), ports, folder.path());
        let child = command.spawn().unwrap_or_else(|cause| panic!("cannot run {}: {cause}", program.display()));
        let mut server = Self { ports, command, child, folder };
        server.wait_until_listening().await;
        server
    }

    /// Stops it with SIGTERM, and starts it again on the same ports and folder. Returns the peak of its resident bytes.
    pub async fn restart(&mut self) -> f64 {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
        let mut peak = 0.0;
        while self.child.try_wait().unwrap().inspect(|status| assert!(status.success())).is_none() {
            peak = self.process().peak_resident_bytes().unwrap_or(peak);
            sleep(Duration::from_millis(5)).await;
        }
        self.child = self.command.spawn().unwrap();
        self.wait_until_listening().await;
        client::get(self.ports.web, "/-/ready").await;
        peak
    }

    async fn wait_until_listening(&mut self) {
        for port in [self.ports.grpc, self.ports.http, self.ports.web] {
            while TcpStream::connect(port).await.is_err() {
                assert!(self.child.try_wait().unwrap().is_none(), "{:?} stopped", self.command.get_program());
                sleep(Duration::from_millis(20)).await;
            }
        }
    }

    pub fn process(&self) -> Process {
        Process(self.child.id())
    }

    pub async fn scrape(&self) -> Scrape {
        Scrape(String::from_utf8(client::get(self.ports.web, "/metrics").await.into()).unwrap())
    }

    /// Scrapes once a second, so that waiting costs the server little.
    pub async fn scrape_until(&self, what: &str, done: impl Fn(&Scrape) -> bool) -> Scrape {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let scrape = self.scrape().await;
            if done(&scrape) {
                return scrape;
            }
            assert!(Instant::now() < deadline, "gave up waiting until {what}");
            sleep(Duration::from_secs(1)).await;
        }
    }

    pub async fn exporter_settled(&self) -> Scrape {
        self.scrape_until("every trace has closed", |scrape| scrape.sum("agent_exporter_open_spans", "") == 0).await;
        // A scrape reads the turns before it reads the account of spans.
        self.scrape().await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", fs::read_to_string(self.folder.path().join("log")).unwrap_or_default());
        }
    }
}

impl Scrape {
    pub fn samples(&self) -> impl Iterator<Item = &str> {
        self.0.lines().filter(|line| !line.starts_with('#'))
    }

    /// Adds up the series of a metric whose labels contain `labels`.
    pub fn sum(&self, name: &str, labels: &str) -> u64 {
        let series = self.samples().filter_map(|line| line.strip_prefix(name));
        let series = series.filter(|rest| rest.starts_with(['{', ' ']) && rest.contains(labels));
        series.map(|rest| rest.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>() as u64
    }
}
