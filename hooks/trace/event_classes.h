// PostgreSQL 18's wait events, as its pg_wait_events view names them. An event's id is its place in
// its class's list. Real ids change between releases, so only names ever go into a file.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waitlab {

struct EventClass {
  std::string_view type;
  uint32_t top_byte;
  bool is_open;  // Extensions may add names of their own.
  std::string_view events;
};

inline constexpr std::array<EventClass, 10> kEventClasses = {{
    {"LWLock", 1, true,
     "AddinShmemInit AioUringCompletion AioWorkerSubmissionQueue AutoFile Autovacuum "
     "AutovacuumSchedule BackgroundWorker BtreeVacuum BufferContent BufferMapping "
     "CheckpointerComm CommitTs CommitTsBuffer CommitTsSLRU ControlFile DSMRegistry "
     "DSMRegistryDSA DSMRegistryHash DynamicSharedMemoryControl InjectionPoint LockFastPath "
     "LockManager LogicalRepLauncherDSA LogicalRepLauncherHash LogicalRepWorker MultiXactGen "
     "MultiXactMemberBuffer MultiXactMemberSLRU MultiXactOffsetBuffer MultiXactOffsetSLRU "
     "MultiXactTruncation NotifyBuffer NotifyQueue NotifyQueueTail NotifySLRU OidGen "
     "ParallelAppend ParallelBtreeScan ParallelHashJoin ParallelQueryDSA ParallelVacuumDSA "
     "PerSessionDSA PerSessionRecordType PerSessionRecordTypmod PerXactPredicateList PgStatsData "
     "PgStatsDSA PgStatsHash PredicateLockManager ProcArray RelationMapping RelCacheInit "
     "ReplicationOrigin ReplicationOriginState ReplicationSlotAllocation ReplicationSlotControl "
     "ReplicationSlotIO SerialBuffer SerialControl SerializableFinishedList "
     "SerializablePredicateList SerializableXactHash SerialSLRU SharedTidBitmap SharedTupleStore "
     "ShmemIndex SInvalRead SInvalWrite SubtransBuffer SubtransSLRU SyncRep SyncScan "
     "TablespaceCreate TwoPhaseState WaitEventCustom WALBufMapping WALInsert WALSummarizer "
     "WALWrite WrapLimitsVacuum XactBuffer XactSLRU XactTruncation XidGen"},
    {"Lock", 3, false,
     "relation extend frozenid page tuple transactionid virtualxid spectoken object userlock "
     "advisory applytransaction"},
    {"BufferPin", 4, false, "BufferPin"},
    {"Activity", 5, false,
     "ArchiverMain AutovacuumMain BgwriterHibernate BgwriterMain CheckpointerMain "
     "CheckpointerShutdown IoWorkerMain LogicalApplyMain LogicalLauncherMain "
     "LogicalParallelApplyMain RecoveryWalStream ReplicationSlotsyncMain "
     "ReplicationSlotsyncShutdown SysloggerMain WalReceiverMain WalSenderMain WalSummarizerWal "
     "WalWriterMain"},
    {"Client", 6, false,
     "ClientRead ClientWrite GssOpenServer LibpqwalreceiverConnect LibpqwalreceiverReceive "
     "SslOpenServer WaitForStandbyConfirmation WalSenderWaitForWal WalSenderWriteData"},
    {"Extension", 7, true, "Extension"},
    {"IPC", 8, false,
     "AppendReady ArchiveCleanupCommand ArchiveCommand BackendTermination BackupWaitWalArchive "
     "BgworkerShutdown BgworkerStartup BtreePage BufferIo CheckpointDelayComplete "
     "CheckpointDelayStart CheckpointDone CheckpointStart ExecuteGather HashBatchAllocate "
     "HashBatchElect HashBatchLoad HashBuildAllocate HashBuildElect HashBuildHashInner "
     "HashBuildHashOuter HashGrowBatchesDecide HashGrowBatchesElect HashGrowBatchesFinish "
     "HashGrowBatchesReallocate HashGrowBatchesRepartition HashGrowBucketsElect "
     "HashGrowBucketsReallocate HashGrowBucketsReinsert LogicalApplySendData "
     "LogicalParallelApplyStateChange LogicalSyncData LogicalSyncStateChange "
     "MessageQueueInternal MessageQueuePutMessage MessageQueueReceive MessageQueueSend "
     "MultixactCreation ParallelBitmapScan ParallelCreateIndexScan ParallelFinish "
     "ProcarrayGroupUpdate ProcSignalBarrier Promote RecoveryConflictSnapshot "
     "RecoveryConflictTablespace RecoveryEndCommand RecoveryPause ReplicationOriginDrop "
     "ReplicationSlotDrop RestoreCommand SafeSnapshot SyncRep WalReceiverExit "
     "WalReceiverUpstreamCatchup WalReceiverWaitStart WalSummaryReady XactGroupUpdate"},
    {"Timeout", 9, false,
     "BaseBackupThrottle CheckpointWriteDelay PgSleep RecoveryApplyDelay "
     "RecoveryRetrieveRetryInterval RegisterSyncRequest SpinDelay VacuumDelay VacuumTruncate "
     "WalSummarizerError"},
    {"IO", 10, false,
     "AioIoCompletion AioIoUringExecution AioIoUringSubmit BasebackupRead BasebackupSync "
     "BasebackupWrite BuffileRead BuffileTruncate BuffileWrite ControlFileRead ControlFileSync "
     "ControlFileSyncUpdate ControlFileWrite ControlFileWriteUpdate CopyFileCopy CopyFileRead "
     "CopyFileWrite DataFileExtend DataFileFlush DataFileImmediateSync DataFilePrefetch "
     "DataFileRead DataFileSync DataFileTruncate DataFileWrite DsmAllocate DsmFillZeroWrite "
     "LockFileAddtodatadirRead LockFileAddtodatadirSync LockFileAddtodatadirWrite "
     "LockFileCreateRead LockFileCreateSync LockFileCreateWrite LockFileRecheckdatadirRead "
     "LogicalRewriteCheckpointSync LogicalRewriteMappingSync LogicalRewriteMappingWrite "
     "LogicalRewriteSync LogicalRewriteTruncate LogicalRewriteWrite RelationMapRead "
     "RelationMapReplace RelationMapWrite ReorderBufferRead ReorderBufferWrite "
     "ReorderLogicalMappingRead ReplicationSlotRead ReplicationSlotRestoreSync "
     "ReplicationSlotSync ReplicationSlotWrite SlruFlushSync SlruRead SlruSync SlruWrite "
     "SnapbuildRead SnapbuildSync SnapbuildWrite TimelineHistoryFileSync "
     "TimelineHistoryFileWrite TimelineHistoryRead TimelineHistorySync TimelineHistoryWrite "
     "TwophaseFileRead TwophaseFileSync TwophaseFileWrite VersionFileSync VersionFileWrite "
     "WalBootstrapSync WalBootstrapWrite WalCopyRead WalCopySync WalCopyWrite WalInitSync "
     "WalInitWrite WalRead WalsenderTimelineHistoryRead WalSummaryRead WalSummaryWrite WalSync "
     "WalSyncMethodAssign WalWrite"},
    {"InjectionPoint", 11, true, ""},
}};

// The code of a built-in event. A misspelling does not compile.
consteval uint32_t event_code(std::string_view type, std::string_view event) {
  for (const EventClass& event_class : kEventClasses) {
    if (event_class.type != type) continue;
    std::string_view rest = event_class.events;
    for (uint32_t id = 0;; ++id) {
      const size_t space = rest.find(' ');
      if (rest.substr(0, space) == event) return event_class.top_byte << 24 | id;
      if (space == std::string_view::npos) break;
      rest.remove_prefix(space + 1);
    }
  }
  throw "no such wait event";
}

}  // namespace waitlab
