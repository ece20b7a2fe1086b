use super::*;

fn read(url: &str, variables: &[(&str, &str)]) -> Result<ServerUrl> {
    let variable = |name: &str| {
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    };
    match Target::read_in(url, &variable)? {
        Target::Server(server) => Ok(*server),
        Target::File(_) => panic!("{url} names no server"),
    }
}

fn refusal(url: &str) -> String {
    read(url, &[]).err().unwrap_or_else(|| panic!("{url} was accepted")).to_string()
}

/// What a driver is given, decoded to be legible.
fn handed_over(url: &str, variables: &[(&str, &str)]) -> String {
    let url = read(url, variables).unwrap().for_driver(&["options", "connect_timeout"]);
    percent_encoding::percent_decode_str(&url).decode_utf8().unwrap().into_owned()
}

#[test]
fn every_spelling_of_tls_is_honoured() {
    for (query, mode) in [
        ("", TlsMode::Prefer),
        ("sslmode=allow", TlsMode::Prefer),
        ("ssl-mode=DISABLED", TlsMode::Off),
        ("useSSL=false", TlsMode::Off),
        ("requiressl=0", TlsMode::Prefer),
        ("ssl=true", TlsMode::Require),
        ("requiressl=1", TlsMode::Require),
        ("useSSL=true", TlsMode::Require),
        ("SSLMODE=Require", TlsMode::Require),
        ("sslnegotiation=direct", TlsMode::Require),
        ("ssl={\"rejectUnauthorized\":false}", TlsMode::Require),
        ("ssl={\"rejectUnauthorized\":true}", TlsMode::Verify),
        ("sslmode=require&channel_binding=require", TlsMode::Verify),
        ("sslMode=VERIFY_IDENTITY", TlsMode::Verify),
        ("sslmode=verify-ca", TlsMode::Verify),
        ("sslmode=verify-full&sslmode=prefer", TlsMode::Verify),
        ("useSSL=true&verifyServerCertificate=true", TlsMode::Verify),
        ("sslaccept=strict", TlsMode::Verify),
        ("tls=true", TlsMode::Verify),
        ("require_ssl=true", TlsMode::Verify),
        ("sslrootcert=system", TlsMode::Verify),
    ] {
        for scheme in ["postgres", "mysql", "mariadb"] {
            let url = format!("{scheme}://app:secret@db.example.com/app?{query}");
            assert_eq!(read(&url, &[]).unwrap().tls.mode, mode, "{url}");
        }
    }
}

#[test]
fn libpqs_variables_fill_in_what_the_url_leaves_out() {
    let variables = [
        ("PGHOST", "db"),
        ("PGPORT", "6000"),
        ("PGUSER", "app"),
        ("PGPASSWORD", "secret"),
        ("PGSSLMODE", "verify-full"),
    ];
    let filled = "postgres:///?host=db&port=6000&user=app&password=secret&dbname=shop";
    assert_eq!(handed_over("postgres:///shop", &variables), filled);
    let given = "postgres:///?host=other&port=1&user=me&password=mine";
    assert_eq!(handed_over("postgres://me:mine@other:1", &variables), given);

    let mode = |url| read(url, &variables).unwrap().tls.mode;
    assert_eq!(mode("postgres://db/shop"), TlsMode::Verify);
    assert_eq!(mode("postgres://db/shop?sslmode=disable"), TlsMode::Off);
    assert_eq!(mode("postgres:///shop?host=/run/postgresql"), TlsMode::Off);
    assert_eq!(mode("mysql://db/shop"), TlsMode::Prefer);
}

#[test]
fn a_driver_gets_the_same_server_and_login_however_they_were_written() {
    for (url, expected) in [
        (
            "postgresql://a:p%40ss@h/d",
            "postgres:///?host=h&port=5432&user=a&password=p@ss&dbname=d",
        ),
        (
            "postgres://a:p/s#s?@h/d\r\n",
            "postgres:///?host=h&port=5432&user=a&password=p/s#s?&dbname=d",
        ),
        ("postgres://a:p@s+s@h/d", "postgres:///?host=h&port=5432&user=a&password=p@s+s&dbname=d"),
        ("postgres://h/d?user=a@b", "postgres:///?host=h&port=5432&user=a@b&dbname=d"),
        ("postgres://a@/d?host=/run/pg", "postgres:///?host=/run/pg&port=5432&user=a&dbname=d"),
        ("postgres://%2Frun%2Fpg:7/d", "postgres:///?host=/run/pg&port=7&dbname=d"),
        ("postgres://h:1,[::1]/d", "postgres:///?host=h&port=1&host=::1&port=5432&dbname=d"),
        ("postgres://h?schema=public&pool_timeout=9", "postgres:///?host=h&port=5432"),
        (
            "postgres://h?schema=My%20App",
            r#"postgres:///?host=h&port=5432&options=-c search_path="My\ App""#,
        ),
        (
            "postgres://h?options=endpoint%3Dep-1",
            "postgres:///?host=h&port=5432&options=endpoint=ep-1",
        ),
        (
            "postgres://h?connectTimeout=3&keepalives=1",
            "postgres:///?host=h&port=5432&connect_timeout=3",
        ),
        ("mariadb://a:p/s@h:7/d?charset=utf8mb4", "mysql://a:p/s@h:7/d?"),
        ("mysql://a@localhost/d?socket=/run/my.sock", "mysql://a:@localhost/d?socket=/run/my.sock"),
    ] {
        assert_eq!(handed_over(url, &[]), expected);
    }
    let prisma = read("postgres://h:6543/d?pgbouncer=true&connection_limit=1", &[]).unwrap();
    assert_eq!((prisma.pooler, prisma.pool_size), (true, Some(1)));
}

#[test]
fn a_refusal_names_the_parameter_and_never_a_secret() {
    for (url, cause) in [
        ("postgres://h/d?sslcrl=hunter2", "`sslcrl` is not supported"),
        ("postgres://h/d?sslpassword=hunter2", "`sslpassword` is not supported"),
        ("postgres://h/d?gssencmode=require", "`gssencmode` is not supported"),
        ("postgres://h/d?sslmode=hunter2", "`sslmode` must be a TLS mode"),
        (
            "postgres://h/d?sslmode=disable&ssl=true",
            "`ssl` asks for TLS, and its `sslmode` turns it off",
        ),
        ("postgres://h/d?sslrootcert=/no/hunter2", "`sslrootcert` cannot be read"),
        ("postgres://h/d?sslrootcert=Cargo.toml", "holds no unencrypted certificate"),
        ("postgres://h/d?sslkey=hunter2", "must come together"),
        ("postgres://h/d?pgbouncer=true&schema=app", "`Options::schema`"),
        ("postgres://a,b/d?port=1,2,3", "one for each host"),
        ("mysql://h/d?charset=latin1", "`charset` must be UTF-8"),
        ("mysql://a,b/d", "several hosts"),
        ("postgres://a:12/hunter2@h/d", "percent-encode"),
        ("postgres://a:p@s?hunter2=s@h/d", "percent-encode"),
        ("postgres://a:hunter2", "percent-encode"),
    ] {
        let text = refusal(url);
        assert!(text.contains(cause) && !text.contains("hunter2"), "{url}: {text}");
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces =
        ["@", ":", "/", "?", "&", "=", "%", "[", "]", ",", "é", "1", "h", "ssl", "host", "port"];
    let mut random = fastrand::Rng::with_seed(1);
    let accepted = (0..5_000).filter(|_| {
        let rest = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]);
        let url = format!("postgres://{}", String::from_iter(rest));
        read(&url, &[]).is_ok_and(|server| server.for_driver(&[]).contains("host="))
    });
    assert!((1..5_000).contains(&accepted.count()));
}
