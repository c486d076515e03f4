//! Steps on files: through the standard library for WASI 0.2, and by hand for 0.3.

use std::fs::{self, File};
use std::io::Write;
use std::time::SystemTime;

use wasip3::filesystem::preopens::get_directories;
use wasip3::filesystem::types::{Descriptor, DescriptorFlags, OpenFlags, PathFlags};

use crate::{Outcome, done};

const FILLING: usize = 8 << 20;

pub fn p2(words: &[&str]) -> Outcome {
    match *words {
        ["read", path] => Ok(fs::read_to_string(path)?),
        ["write", path, text] => done(fs::write(path, text)),
        ["fill", path] => done(fs::write(path, vec![0; FILLING])),
        ["append", path, text] => done(File::options().append(true).open(path)?.write_all(text.as_bytes())),
        ["truncate", path] => done(File::options().write(true).truncate(true).open(path)),
        ["resize", path] => done(File::open(path)?.set_len(0)),
        ["touch", path] => done(File::open(path)?.set_modified(SystemTime::UNIX_EPOCH)),
        ["write-around-lookup", path, name] => {
            let mut file = File::create(path)?;
            file.write_all(b"before")?;
            let _ = std::env::var(name);
            done(file.write_all(b"after").or(file.set_len(0)))
        }
        ["mkdir", path] => done(fs::create_dir_all(path)),
        ["remove", path] => done(fs::remove_file(path)),
        ["remove-all", path] => done(fs::remove_dir_all(path)),
        ["link", from, to] => done(fs::hard_link(from, to)),
        ["rename", from, to] => done(fs::rename(from, to)),
        ["copy", from, to] => done(fs::copy(from, to)),
        ["list", path] => {
            let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            let mut names = names.collect::<Outcome<Vec<_>>>()?;
            names.sort();
            Ok(names.join(" "))
        }
        _ => Err("unknown step".into()),
    }
}

pub fn sdk(words: &[&str]) -> Outcome {
    let octal = |mode| u32::from_str_radix(mode, 8);
    match *words {
        ["write", path, mode] => done(tfwasm_sdk::fs::write(path, "written", octal(mode)?)),
        ["mkdir", path, mode] => done(tfwasm_sdk::fs::create_dir_all(path, octal(mode)?)),
        ["chmod", path, mode] => done(tfwasm_sdk::fs::set_mode(path, octal(mode)?)),
        ["copy", from, to] => done(tfwasm_sdk::fs::copy(from, to)),
        ["mode", path] => Ok(format!("{:o}", tfwasm_sdk::fs::mode(path)?)),
        _ => Err("unknown step".into()),
    }
}

pub async fn p3(words: &[&str]) -> Outcome {
    let (root, _) = get_directories().into_iter().find(|(_, path)| path == "/").ok_or("no root")?;
    let absolute = |path: &str| -> Outcome { Ok(std::env::current_dir()?.join(path).to_string_lossy()[1..].into()) };
    let open = async |path, how, mode| -> Outcome<Descriptor> {
        Ok(root.open_at(PathFlags::SYMLINK_FOLLOW, absolute(path)?, how, mode).await?)
    };
    match *words {
        ["preopens"] => Ok(get_directories().into_iter().map(|(_, path)| path).collect::<Vec<_>>().join(" ")),
        ["read", path] => {
            let (bytes, result) = open(path, OpenFlags::empty(), DescriptorFlags::READ).await?.read_via_stream(0);
            let bytes = bytes.collect().await;
            result.await?;
            Ok(String::from_utf8(bytes)?)
        }
        ["write", path, text] => {
            let file = open(path, OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE).await?;
            let (mut writer, bytes) = wasip3::wit_stream::new();
            let result = file.write_via_stream(bytes, 0);
            writer.write_all(text.into()).await;
            drop(writer);
            done(result.await)
        }
        ["pipe", from, to] => {
            let from = open(from, OpenFlags::empty(), DescriptorFlags::READ).await?;
            let to = open(to, OpenFlags::CREATE, DescriptorFlags::WRITE).await?;
            let (stream, _result) = from.read_via_stream(0);
            done(to.write_via_stream(stream, 0).await)
        }
        ["fill", path] => Box::pin(p3(&["write", path, &"x".repeat(FILLING)])).await,
        ["write-around-lookup", path, name] => {
            let file = open(path, OpenFlags::CREATE, DescriptorFlags::WRITE).await?;
            let _ = std::env::var(name);
            let (mut writer, bytes) = wasip3::wit_stream::new();
            let result = file.append_via_stream(bytes);
            writer.write_all("after".into()).await;
            drop(writer);
            done(result.await.or(file.set_size(1).await))
        }
        // Asks only to read, which has fooled hosts before.
        ["truncate", path] => done(open(path, OpenFlags::TRUNCATE, DescriptorFlags::READ).await),
        ["resize", path] => done(open(path, OpenFlags::empty(), DescriptorFlags::READ).await?.set_size(0).await),
        ["remove", path] => done(root.unlink_file_at(absolute(path)?).await),
        ["link", from, to] => done(root.link_at(PathFlags::empty(), absolute(from)?, &root, absolute(to)?).await),
        ["rename", from, to] => done(root.rename_at(absolute(from)?, &root, absolute(to)?).await),
        ["symlink", target, path] => done(root.symlink_at(target.into(), absolute(path)?).await),
        // From a folder that the guest opened itself, where the host does not route the path.
        ["open-in", folder, path, mode] => {
            let folder = open(folder, OpenFlags::DIRECTORY, DescriptorFlags::READ).await?;
            let mode = if mode == "write" { DescriptorFlags::WRITE } else { DescriptorFlags::READ };
            done(folder.open_at(PathFlags::SYMLINK_FOLLOW, path.into(), OpenFlags::empty(), mode).await)
        }
        _ => Err("unknown step".into()),
    }
}
