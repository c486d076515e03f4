use rustix::process::{Resource, getrlimit};
use support::under_each_cli;

use super::{DENIED, Steps, assert_all_contain, assert_all_refused, echo, in_both, workspace};

under_each_cli! {
    fn open_files_and_sockets_are_bounded(cli: Cli) {
        let workspace = workspace(cli);
        workspace.write("data/file", "still works");
        workspace.grant("access", &["--read", "data"]);
        let (run, results) = workspace.attempt(&["hoard data/file", "hoard sockets", "p2 read data/file"]);
        let limit = getrlimit(Resource::Nofile).current.map_or(2048, |allowed| 2048.min(allowed / 4 * 3));
        // The limit is the process's, and the host holds a few itself.
        assert!(results[..2].iter().all(|count| (limit - 64..limit).contains(&count.parse().unwrap())), "{results:?}");
        assert_eq!(results[2], "still works");
        run.says("are open already, which is the limit");
    }

    #[ignore_under_tofu = "a repeat"]
    fn directory_listings_are_bounded(cli: Cli) {
        let workspace = workspace(cli);
        (0..1000).for_each(|file| workspace.write(format!("data/{file}"), ""));
        workspace.grant("access", &["--read", "data"]);
        let (_, results) = workspace.attempt(&["hoard listings data", "p2 list data"]);
        assert_eq!((&results[0][..], results[1].split(' ').count()), ("500", 1000));
    }

    fn the_disk_has_a_quota_that_a_grant_raises(cli: Cli) {
        let workspace = workspace(cli);
        for step in ["p2 fill out/file", "p3 fill out/other", "p2 fill /.tfwasm/scratch/file"] {
            workspace.grant("access", &["--write", "out", "--disk", "5MiB"]);
            workspace.obey(&workspace.insist(&[step]).fails().says("more than its 5.0 MiB to the disk"));
            workspace.insist(&[step]).ok();
        }
        workspace.insist(&["p3 pipe /dev/zero out/endless"]).fails().says("to the disk");
    }

    fn too_many_handles_are_a_fault(cli: Cli) {
        workspace(cli).insist(&["hoard handles"]).fails().says("the limit on open handles");
    }

    fn headers_methods_and_random_bytes_are_bounded(cli: Cli) {
        let (workspace, server) = (workspace(cli), echo::http());
        let origin = server.origin();
        workspace.grant("access", &["--http", &origin]);
        let steps = in_both(&[
            format!("http GET {origin}/huge-header"),
            format!("http {{long}} {origin}/"),
            "read {long}".into(),
        ]);
        let (_, results) = workspace.attempt(&[vec!["random 1000000000000".into()], steps].concat());
        assert_eq!(results[0], "1048576");
        assert_all_contain(&results[1..3], "HttpResponseHeaderSectionSize");
        assert_all_refused(&results[3..]);
        for (version, why) in [("p2", "total size of fields exceeds limit"), ("p3", "HeaderError::SizeExceeded")] {
            workspace.insist(&[format!("{version} http GET {origin}/ x-big:{{long}}")]).fails().says(why);
        }
        assert_eq!(server.received().len(), 2);
    }

    fn a_flood_of_denials_is_cut_short(cli: Cli) {
        let steps: Vec<_> = (0..200).map(|folder| format!("p2 write folder-{folder}/file x")).collect();
        let (run, results) = workspace(cli).attempt(&steps);
        assert_all_refused(&results);
        assert_eq!(run.says("only the first are shown").count(DENIED), 33);
    }
}
