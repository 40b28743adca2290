mod agreement;
mod api;
mod cluster;
mod limits;
mod ports;
mod table;
