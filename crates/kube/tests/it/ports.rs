//! Finds a port for a program that can't choose its own. Other packages include this file.

use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

/// Returns a loopback address that a server can listen on, and that the system gives to no other
/// socket for the next minute.
///
/// A port that is merely free can go to a parallel test before the server has started. This one is
/// left in `TIME_WAIT`, so it can only be bound by its number, with `SO_REUSEADDR` as servers do.
pub(crate) fn reserve_address() -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    let mut client = TcpStream::connect(address).unwrap();
    // The side that closes first is the one that waits.
    drop(listener.accept().unwrap());
    client.read_to_end(&mut Vec::new()).unwrap();
    address
}
