#if NATS
  import Foundation
  import TestSupport

  /// A program that ends with this object, or with the test's process if that dies first.
  final class Child: Sendable {
    let process = Process()
    private let parent: Worker

    init(_ command: [String], input: Pipe? = nil, output: Pipe? = nil, errors: Pipe? = nil) {
      process.executableURL = URL(fileURLWithPath: "/usr/bin/env")
      process.arguments = ["setpriv", "--pdeathsig", "KILL"] + command
      process.standardInput = input ?? FileHandle.nullDevice
      process.standardOutput = output ?? FileHandle.nullDevice
      process.standardError = errors ?? FileHandle.nullDevice
      let (started, ended) = (DispatchSemaphore(value: 0), DispatchSemaphore(value: 0))
      process.terminationHandler = { _ in ended.signal() }
      // The death signal comes when the starting thread ends, so that thread stays.
      parent = Worker { [process] in
        do { try process.run() } catch { fatalError("Cannot run \(command): \(error)") }
        started.signal()
        ended.wait()
      }
      started.waitOrStop("\(command) to start")
    }

    deinit { stop() }

    func signal(_ signal: Int32) { if process.isRunning { kill(process.processIdentifier, signal) } }

    func stop() {
      signal(SIGKILL)
      _ = eventually { parent.isFinished }
    }

    func exitStatus() -> Int32? { eventually { parent.isFinished } ? process.terminationStatus : nil }
  }

  /// A folder that goes with this object.
  final class Folder: Sendable {
    let path = NSTemporaryDirectory() + "observable-nats-" + UUID().uuidString

    init() throws { try FileManager.default.createDirectory(atPath: path, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(atPath: path) }
  }

  extension FileHandle {
    /// Reads up to and including `end`, or as far as it gets in half a minute of silence.
    func read(through end: String) -> String {
      var (bytes, byte) = ([UInt8](), UInt8(0))
      var request = pollfd(fd: fileDescriptor, events: Int16(POLLIN), revents: 0)
      while !bytes.reversed().starts(with: end.utf8.reversed()), poll(&request, 1, 30_000) == 1,
        Glibc.read(fileDescriptor, &byte, 1) == 1
      {
        bytes.append(byte)
      }
      return String(decoding: bytes, as: UTF8.self)
    }

    func write(_ text: String) { write(Data(text.utf8)) }
  }
#endif
