//! The options about inputs that are URLs.

use std::path::PathBuf;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Fetching")]
pub(in crate::cli) struct FetchArgs {
    /// For how long the server is to profile
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub seconds: Option<i32>,
    /// Give up after this long [default: 60, or one and a half times --seconds and 5 more]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub timeout: Option<i32>,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// The client's certificate, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The client's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}
