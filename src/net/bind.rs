//! From a configured address to listening sockets.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
};

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

/// Room for a fleet of senders that reconnect at once after a restart.
const BACKLOG: i32 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("{flag}: {address:?} is not an address such as localhost:4318, :4318 or [::1]:4318: {cause}")]
    Address { address: String, flag: String, cause: io::Error },
    #[error("{address} is already in use: stop the program that listens there, or choose another port with {flag}")]
    InUse { address: SocketAddr, flag: String },
    #[error("cannot listen on {address}: {cause}; choose another address with {flag}")]
    Listen { address: SocketAddr, flag: String, cause: io::Error },
}

/// The sockets of one address, all on the same port.
#[derive(Debug)]
pub struct Listeners {
    pub(super) sockets: Vec<TcpListener>,
    local_addr: SocketAddr,
}

impl Listeners {
    /// The first socket's address, which is IPv4 for `localhost:PORT` and `:PORT`.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }
}

/// The socket addresses that [`bind`] would listen on. `flag` is what errors tell the user to change.
pub fn resolve(address: &str, flag: &str) -> Result<Vec<SocketAddr>, BindError> {
    let invalid = |cause| BindError::Address { address: address.into(), flag: flag.into(), cause };
    // Clients dial `localhost` over either family, whatever this host's resolver says.
    let (ips, port): ([IpAddr; 2], _) = match address.rsplit_once(':') {
        Some(("localhost", port)) => ([Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()], port),
        Some(("", port)) => ([Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()], port),
        _ => return Ok(address.to_socket_addrs().map_err(invalid)?.take(1).collect()),
    };
    let port = port.parse().map_err(|_| invalid(io::Error::other("a port is a number from 0 to 65535")))?;
    Ok(ips.map(|ip| SocketAddr::new(ip, port)).into())
}

/// Listens on `localhost:PORT` (both loopbacks), `:PORT` (all interfaces) or `HOST:PORT`. Call it inside a runtime.
pub fn bind(address: &str, flag: &str) -> Result<Listeners, BindError> {
    let addresses = resolve(address, flag)?;
    let failed = |address, cause: io::Error| match cause.kind() {
        io::ErrorKind::AddrInUse => BindError::InUse { address, flag: flag.into() },
        _ => BindError::Listen { address, flag: flag.into(), cause },
    };
    loop {
        let first = listen(addresses[0], false).map_err(|cause| failed(addresses[0], cause))?;
        let local_addr = first.local_addr().map_err(|cause| failed(addresses[0], cause))?;
        let mut sockets = vec![first];
        if let Some(ipv6) = addresses.get(1) {
            let address = SocketAddr::new(ipv6.ip(), local_addr.port());
            match listen(address, true) {
                Ok(socket) => sockets.push(socket),
                Err(cause) if cause.kind() != io::ErrorKind::AddrInUse => {
                    tracing::debug!(%address, %cause, "listening without IPv6");
                }
                // The system chose a port that is free for IPv4 only.
                Err(_) if ipv6.port() == 0 => continue,
                Err(cause) => return Err(failed(address, cause)),
            }
        }
        return Ok(Listeners { sockets, local_addr });
    }
}

fn listen(address: SocketAddr, only_ipv6: bool) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if only_ipv6 {
        socket.set_only_v6(true)?;
    }
    // Lets a restart take the port back at once. On Windows it would let two programs share it.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}
