//! What the audit log records.

words! {
    pub enum AuditAction {
        MemberInvited,
        InvitationRevoked,
        MemberJoined,
        MemberChanged,
        MemberRemoved,
        ContentGrantChanged,
        KeyCreated,
        KeyRevoked,
        PasswordChanged,
        EnvironmentCreated,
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
        AuditExported,
    }
}
