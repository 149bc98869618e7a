//! What the audit log records.

words! {
    pub enum AuditAction {
        MemberInvited,
        MemberChanged,
        MemberRemoved,
        ContentGrantChanged,
        KeyCreated,
        KeyRevoked,
        SettingsChanged,
        ConnectionChanged,
        ConnectionGrantChanged,
        BoundConfirmed,
        BudgetChanged,
        ChargeSettled,
        DraftSaved,
        RunStarted,
        RunCanceled,
        PaidCallStarted,
        VerdictReviewed,
        DecisionRecorded,
        ReleaseCreated,
        ReleaseDeployed,
        ChangedEvidenceAccepted,
        ReleaseRolledBack,
        ContentExported,
    }
}
